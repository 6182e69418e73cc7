#pragma once

#include "jit/codegen/values.h"

namespace heddle::jit {

/// Each gives the instruction's results. `mask` is not empty.
Vals emitLoadOrStore(const Group& group, Values& values, const ir::Instruction& access, Val mask);
Vals emitAtomic(const Group& group, Values& values, const ir::Instruction& atomic, Val mask);

void emitPrefetch(const Group& group, const Values& values, const ir::Instruction& prefetch);

} // namespace heddle::jit
