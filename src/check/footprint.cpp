#include "check/footprint.h"

#include <algorithm>

namespace heddle::check {
namespace {

/// Both loops become a few vector instructions.
[[gnu::target_clones("arch=x86-64-v4", "avx2", "default")]] void
measureLanes(Footprint& __restrict footprint, const uint64_t* __restrict row, uint64_t offset,
             uint64_t addressMask) {
  constexpr uint64_t reach = 1 << 30;
  const uint64_t first = footprint.first;
  const uint32_t lanes = footprint.lanes, bytes = footprint.bytes;
  uint32_t far = 0;
  for (uint32_t lane = 0; lane < warpSize; ++lane) {
    const uint64_t distance = ((row[lane] + offset) & addressMask) - first;
    const uint32_t active = -(lanes >> lane & 1);
    far |= static_cast<uint32_t>((distance + reach) / (2 * reach)) & active;
    footprint.distances[lane] = static_cast<int32_t>(distance & active);
  }
  int32_t least = 0, most = 0;
  uint32_t lowBits = 0, offRun = 0;
  for (uint32_t lane = 0; lane < warpSize; ++lane) {
    const int32_t distance = footprint.distances[lane];
    least = std::min(least, distance);
    most = std::max(most, distance);
    lowBits |= distance;
    offRun |= distance ^ (lane * bytes);
  }
  footprint.least = least;
  footprint.most = most;
  footprint.isRegular = far == 0 && ((lowBits | first) & (bytes - 1)) == 0;
  footprint.isRun = offRun == 0 && lanes == ~0U;
}

} // namespace

void Footprint::measure(const uint64_t* row, uint64_t offset, uint64_t addressMask,
                        uint32_t activeLanes, uint32_t laneBytes) {
  first = (row[std::countr_zero(activeLanes)] + offset) & addressMask;
  lanes = activeLanes;
  bytes = laneBytes;
  measureLanes(*this, row, offset, addressMask);
}

} // namespace heddle::check
