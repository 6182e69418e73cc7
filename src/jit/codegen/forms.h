#pragma once

#include "jit/codegen/group.h"

namespace heddle::jit {

/// One `BlockFunction`. Each region is a loop over the block's groups, so a barrier costs nothing,
/// and what the whole block agrees on stays in scalar registers.
void emitBlockForm(Unit& unit);

/// A `RegionFunction` for each region, which the warp scheduler calls in any order.
void emitWarpForm(Unit& unit);

} // namespace heddle::jit
