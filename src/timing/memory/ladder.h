#pragma once

#include "arch/microarchitecture.h"
#include "timing/clock.h"
#include "timing/memory/tags.h"

#include <span>

namespace heddle::timing {

/// A series of read-only caches for a whole chip: those of constants or instructions, or the TLBs.
/// Their misses are too few to queue, so each takes a fixed time.
///
/// Different SMs may read at once, since a cache that they share changes only in `settle`.
class Ladder {
public:
  Ladder(std::span<const arch::CacheLevel> levels, uint32_t smCount);

  /// When the first level has `address` for this SM: `now` on a hit.
  Cycle read(uint32_t sm, uint64_t address, Cycle now) { return read(0, sm, address, now); }
  /// Brings the shared caches up to date with what this SM has read.
  void settle(uint32_t sm);
  /// Puts these addresses in level `first` and those beyond it.
  void preload(uint64_t address, uint64_t bytes, size_t first);
  /// With `keepsLast`, spares the level that stands for the L2 cache.
  void clear(bool keepsLast);
  /// Of the first level.
  unsigned lineBits() const { return levels_.front().lineBits; }

private:
  struct Line {
    Cycle arrival;
    static bool isPinned() { return false; }
  };
  struct alignas(hostLineBytes) LevelCache : Tags<Line> {};
  struct Level {
    std::vector<LevelCache> caches;
    bool isShared = false;
    unsigned lineBits = 0;
    uint32_t missLatency = 0;
  };
  struct Use {
    LevelCache* cache;
    uint32_t key;
    Cycle arrival;
  };
  struct alignas(hostLineBytes) Uses : std::vector<Use> {};

  Cycle read(size_t level, uint32_t sm, uint64_t address, Cycle now);

  std::vector<Level> levels_;
  std::vector<Uses> unsettled_; ///< For each SM.
};

} // namespace heddle::timing
