#pragma once

#include "assembler/cubin.h"

namespace heddle::assembler {

/// Throws `Error` unless every index and enumerator in `cubin` is in range, so that it is safe to
/// list and to lift. The operands of each op are checked when its function is lifted.
void validate(const Cubin& cubin);
/// The same for the variables and declarations alone.
void validate(const ir::Module& module);

} // namespace heddle::assembler
