#pragma once

#include "ir/function.h"

namespace heddle::jit {

/// For code that runs one thread at a time: replaces the short branches that loaded data decides
/// by selects and guarded accesses, which cannot mispredict. The loop that nvcc leaves for the rest
/// of an unrolled one counts as three such branches. Returns whether there were any.
bool ifConvert(ir::Function& function);

} // namespace heddle::jit
