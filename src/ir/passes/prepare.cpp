#include "ir/passes/passes.h"

namespace heddle::ir {

void prepare(Kernel& kernel) {
  inlineCalls(kernel);
  for (Kernel::Routine& routine : kernel.functions) {
    if (routine.code.blocks.empty()) continue;
    simplify(routine.code);
    fuseMultiplyAdd(routine.code);
    fusePairs(routine.code);
    inferSpaces(routine.code);
    simplify(routine.code);
  }
}

} // namespace heddle::ir
