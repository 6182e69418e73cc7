#pragma once

#include "ir/function.h"

namespace heddle::jit {

/// Code that was scheduled for a GPU starts many global loads early, to hide their latency. Here
/// each word would hold vector registers meanwhile, so this moves such loads to their first uses.
void sinkLoads(ir::Function& function);

} // namespace heddle::jit
