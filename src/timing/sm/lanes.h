#pragma once

#include "support/bits.h"
#include "support/dim3.h"

#include <array>
#include <bit>

namespace heddle::timing {

inline constexpr unsigned wordBytes = 4;

/// One access by a warp.
struct LaneAddresses {
  std::array<uint64_t, warpSize> of; ///< Each is aligned to `bytes`.
  uint32_t lanes = 0;
  unsigned bytes = 4; ///< A power of two up to 32.
};

/// `std::popcount`, which is a call where the build may not assume the host's instruction.
constexpr unsigned countLanes(uint32_t lanes) {
  return lanes == ~0U ? warpSize : std::popcount(lanes);
}

/// Visits those of `lanes` in each aligned group of `size`, if it has any.
template <class Visit>
void forEachGroup(uint32_t lanes, unsigned size, Visit visit) {
  for (unsigned first = 0; first < warpSize; first += size)
    if (const auto group = static_cast<uint32_t>(lanes & lowMask(size) << first)) visit(group);
}

} // namespace heddle::timing
