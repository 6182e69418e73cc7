#pragma once

#include "ir/kernel.h"

// Many kernels give x to the row of a row-major array. Neighbouring lanes, and neighbouring blocks,
// are then better found along y.
namespace heddle::jit {

/// Whether that is so, and the kernel cannot tell which of its threads run together.
bool gainsByTransposing(const ir::Kernel& kernel, Dim3 block);

/// Swaps x and y in the coordinates and sizes of threads and blocks.
void transpose(ir::Function& function);

} // namespace heddle::jit
