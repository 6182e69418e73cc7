#pragma once

#include "arch/chip.h"
#include "ir/function.h"

namespace heddle::assembler {

/// Rewrites an SSA function in the integer ops and widths that `chip` has. Results stay exact.
void legalise(ir::Function& function, const arch::Chip& chip);

/// Adds to the address any offset too long for an access. `ir::simplify` would undo it.
void limitOffsets(ir::Function& function, const arch::Chip& chip);

} // namespace heddle::assembler
