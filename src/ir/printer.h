#pragma once

#include "ir/kernel.h"

#include <string>

// Readable text, which is the same for the same IR. Locations are left out.
namespace heddle::ir {

/// One line, without its end: `%3:32 = add.u32 %1, 4`.
std::string print(const Function& function, const Instruction& instruction);
std::string print(const Function& function);
std::string print(const Kernel& kernel);
/// Makes every body, so it throws what they throw.
std::string print(const Module& module);

} // namespace heddle::ir
