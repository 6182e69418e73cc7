#pragma once

#include "assembler/machine.h"
#include "ir/module.h"

namespace heddle::assembler {

/// The machine code of a module for one real architecture.
struct Cubin {
  arch::Architecture architecture;
  ir::Module module;      ///< Its declarations and variables; `body` is not set.
  std::vector<Code> code; ///< For each of the module's functions.
};

/// Enough of a stored cubin to tell that it is one, and how long it is.
inline constexpr size_t cubinHeaderBytes = 20;
/// Whether `bytes` start as Heddle's cubins do, which takes the first eight.
bool isCubin(std::string_view bytes);
/// The length of the whole cubin that starts with `header`.
uint64_t cubinBytes(std::string_view header);

std::string writeCubin(const Cubin& cubin);
/// Throws `Error`, naming `name`, for anything but a whole cubin in a format that it knows.
Cubin readCubin(std::string_view bytes, const std::string& name);

} // namespace heddle::assembler
