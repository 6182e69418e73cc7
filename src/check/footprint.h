#pragma once

#include "check/cell.h"
#include "support/dim3.h"

#include <algorithm>
#include <array>

namespace heddle::check {

/// The addresses that the lanes of a warp access at once.
struct Footprint {
  std::array<int32_t, warpSize> distances; ///< From `first`, and 0 for idle lanes.
  uint64_t first;                          ///< The first active lane's.
  int32_t least, most;                     ///< Of the distances.
  uint32_t lanes, bytes;                   ///< Each lane accesses so many bytes.
  bool isRegular; ///< All are aligned, and near enough for their distances to fit.
  bool isRun;     ///< All the lanes are active, and each goes on where the one before ends.

  /// For the addresses `(row[lane] + offset) & addressMask`. `laneBytes` is a power of two.
  void measure(const uint64_t* row, uint64_t offset, uint64_t addressMask, uint32_t activeLanes,
               uint32_t laneBytes);
  /// A lone lane's, which need only be aligned within a word.
  static Footprint of(unsigned lane, uint64_t address, uint32_t bytes) {
    return {{}, address, 0, 0, 1U << lane, bytes, true, false};
  }

  uint64_t address(unsigned lane) const { return first + distances[lane]; }
  uint64_t begin() const { return first + least; }
  uint64_t end() const { return first + most + bytes; }
  /// Of the lanes that read one address, two stand for all.
  uint32_t distinctReaders() const {
    return least == most ? (lanes & -lanes) | std::bit_floor(lanes) : lanes;
  }

  /// Of each lane. They lie in one line of a shadow.
  uint32_t words() const { return std::max(bytes / wordBytes, 1U); }
  /// Calls `visit(lane, first word, mask of bytes)` for some lanes, with words counted from `base`.
  template <class Visit>
  [[gnu::always_inline]] void forEachLane(uint32_t some, uint64_t base, Visit visit) const {
    const uint64_t start = first - base;
    const uint32_t lowBytes = lowMask(bytes < wordBytes ? bytes : wordBytes);
    for (; some != 0; some &= some - 1) {
      const unsigned lane = std::countr_zero(some);
      const uint64_t offset = start + distances[lane];
      visit(lane, offset / wordBytes, lowBytes << offset % wordBytes);
    }
  }
  /// The same for each word.
  template <class Visit>
  [[gnu::always_inline]] void forEachWord(uint32_t some, uint64_t base, Visit visit) const {
    if (bytes <= wordBytes) return forEachLane(some, base, visit);
    forEachLane(some, base, [&, count = words()](unsigned lane, uint64_t word, uint32_t mask) {
      for (const uint64_t end = word + count; word != end; ++word) visit(lane, word, mask);
    });
  }
};

} // namespace heddle::check
