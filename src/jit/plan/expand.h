#pragma once

#include "ir/function.h"

namespace heddle::jit {

/// Rewrites the matrix and async ops that touch memory as ordinary loads, stores and atomics, with
/// each copy complete at once. Needs and keeps SSA form; leaves moves and constants to be folded.
void expandCompoundOps(ir::Function& function, uint32_t clusterBlocks);
/// The same for the matrix ops alone.
void expandMatrixOps(ir::Function& function);

} // namespace heddle::jit
