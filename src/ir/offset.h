#pragma once

#include "support/bits.h"

namespace heddle::ir {

/// Whether a constant may be the `offset` of an access. Passes add and compare offsets, so one that
/// is larger than any real address stays in the address, where it wraps.
constexpr bool isOffset(int64_t addend) { return signExtend(addend, 48) == addend; }

} // namespace heddle::ir
