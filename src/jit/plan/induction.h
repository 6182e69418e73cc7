#pragma once

#include "jit/plan/divergence.h"

namespace heddle::jit {

/// Rewrites each varying value that only moves by uniform steps, such as a pointer advanced in a
/// loop, as its fixed start plus a uniform offset. The start keeps its strides, and the loop
/// carries a scalar where it carried a vector. `divergence` describes `function` beforehand.
void splitInductions(ir::Function& function, const Divergence& divergence);

} // namespace heddle::jit
