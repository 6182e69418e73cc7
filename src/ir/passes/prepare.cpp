#include "ir/passes/passes.h"

namespace heddle::ir {

void prepare(Kernel& kernel) {
  constexpr unsigned firstFusedTarget = 20;
  inlineCalls(kernel);
  for (Kernel::Routine& routine : kernel.functions) {
    if (routine.code.blocks.empty()) continue;
    simplify(routine.code);
    fuseMultiplyAdd(routine.code, kernel.target != 0 && kernel.target < firstFusedTarget);
    inferSpaces(routine.code);
    simplify(routine.code);
  }
}

} // namespace heddle::ir
