#pragma once

#include "ir/function.h"

namespace heddle::jit {

/// Whether it is an access that code for one thread can skip without a branch.
bool isGuardable(const ir::Instruction& access);

/// For code that runs one thread at a time: replaces the short branches that loaded data decides
/// by selects and guarded accesses, which cannot mispredict. The loop that nvcc leaves for the rest
/// of an unrolled one counts as three such branches. Returns whether there were any.
bool ifConvert(ir::Function& function);

} // namespace heddle::jit
