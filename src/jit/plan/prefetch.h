#pragma once

#include "jit/plan/divergence.h"

namespace heddle::jit {

/// Asks for the global memory that a block further along the grid will use. A block that is a tile
/// of a large array touches more rows than the host's own prefetchers follow.
void insertPrefetches(ir::Function& function, const Divergence& divergence);

} // namespace heddle::jit
