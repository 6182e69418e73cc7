#pragma once

#include "jit/plan/plan.h"

namespace heddle::jit {

/// Whether it may read and write global memory in one indivisible step.
bool updatesGlobalMemory(const ir::Instruction& instruction);

/// Whether it is small enough for scalar code, and has branches that `ifConvert` would remove.
bool hasDataBranches(const ir::Function& function);

/// The tactics that are both right and worth a trial, for a finished plan of the block form.
Tactics chooseTactics(const Plan& plan, bool needsWholeWarps, bool mayGoBranchless);

} // namespace heddle::jit
