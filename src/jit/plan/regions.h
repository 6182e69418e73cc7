#pragma once

#include "jit/plan/plan.h"
#include "jit/plan/slots.h"

namespace heddle::jit {

/// Moves the operands and results of suspensions, calls and returns into slots of their own, which
/// must be the first in the plan. The function must be split at its suspensions.
void passOperandsInSlots(ir::Function& function, Plan& plan);

/// Appends the regions of `function` to the plan as functions of their own, with their exits.
/// Values cross between them through `Op::SlotStore` and `Op::SlotLoad`.
void cutRegions(ir::Function& function, const Crossing& crossing, Plan& plan);

} // namespace heddle::jit
