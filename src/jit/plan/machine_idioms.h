#pragma once

#include "ir/function.h"

namespace heddle::jit {

/// Undoes what a GPU's machine code does for the GPU's sake, and a CPU would pay for: registers
/// kept through guarded writes, accesses that have a size but no type, operands scaled for an
/// estimate, and work put off until after a barrier. The function has been through `ir::prepare`.
void undoMachineIdioms(ir::Function& function);

} // namespace heddle::jit
