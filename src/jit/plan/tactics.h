#pragma once

#include "jit/plan/plan.h"

namespace heddle::jit {

/// Whether it may read and write global memory in one indivisible step.
bool updatesGlobalMemory(const ir::Instruction& instruction);

/// The tactics that are both right and worth a trial, for a finished plan of the block form.
Tactics chooseTactics(const Plan& plan, bool needsWholeWarps);

} // namespace heddle::jit
