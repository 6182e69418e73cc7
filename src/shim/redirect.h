#pragma once

#include "support/elf_file.h"

namespace heddle::shim {

/// Whether `table` defines NVIDIA's runtime.
bool definesRuntime(const ElfFile::SymbolTable& table);

/// Makes the runtime functions in `table`, of an object mapped at `base`, jump to Heddle's.
/// Heddle's runtime is loaded when the first of them is called.
void redirectRuntime(const ElfFile::SymbolTable& table, uintptr_t base);

} // namespace heddle::shim
