#pragma once

#include "arch/microarchitecture.h"
#include "timing/clock.h"
#include "timing/memory/tags.h"

#include <span>

namespace heddle::timing {

/// A series of read-only caches for a whole chip: those of constants or instructions, or the TLBs.
/// Their misses are too few to queue, so each takes a fixed time.
class Ladder {
public:
  Ladder(std::span<const arch::CacheLevel> levels, uint32_t smCount);

  /// When the first level has `address` for this SM: `now` on a hit.
  Cycle read(uint32_t sm, uint64_t address, Cycle now) { return read(0, sm, address, now); }
  /// Puts `address` in the last level.
  void preload(uint64_t address);
  void clear();
  /// Of the first level.
  unsigned lineBits() const { return levels_.front().lineBits; }

private:
  struct Line {
    Cycle arrival;
    static bool isPinned() { return false; }
  };
  struct Level {
    std::vector<Tags<Line>> caches;
    unsigned lineBits = 0;
    uint32_t missLatency = 0;
  };

  Cycle read(size_t level, uint32_t sm, uint64_t address, Cycle now);

  std::vector<Level> levels_;
};

} // namespace heddle::timing
