#pragma once

#include "ir/module.h"

#include <string>
#include <vector>

namespace heddle::ptx {

/// Reads the declarations in `text`. `Module::body` reads a function's instructions, so errors in
/// them show only then. `name` stands for the text in messages. Throws `Error` on bad input.
///
/// With `warnings`, every function is checked at once, and its warnings are appended there.
ir::Module parse(std::string text, std::string name, std::vector<std::string>* warnings = nullptr);

/// Turns nvcc's PTX into PTX for the older virtual architecture `target` (10 * major + minor),
/// which `parse` reads like any other. What nvcc adds unasked is lowered. What the programmer
/// asked for and the target lacks throws `Error`.
std::string retarget(std::string text, const std::string& name, unsigned target,
                     std::vector<std::string>& warnings);

} // namespace heddle::ptx
