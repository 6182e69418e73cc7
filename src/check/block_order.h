#pragma once

#include "check/run.h"

#include <bit>
#include <utility>

namespace heddle::check {

/// The accesses that plainly come before what a warp does now: most of those that do.
struct Horizon {
  uint32_t block, firstUnsettledBlock;
  uint64_t lastBarrier, lastWarpSync;
  uint64_t firstInFlight; ///< All the block's cp.async from before this have landed.

  /// For all the block's threads.
  bool hasPassed(uint32_t earlierBlock, uint32_t time) const {
    return earlierBlock == block ? time < lastBarrier : earlierBlock < firstUnsettledBlock;
  }
  bool covers(uint32_t earlierBlock, uint32_t time, Actor earlier, Actor now) const {
    if (earlierBlock != block) return earlierBlock < firstUnsettledBlock;
    const uint32_t apart = earlier.thread ^ now.thread;
    return (time < lastBarrier || apart == 0 || (apart < warpSize && time < lastWarpSync)) &&
           (!earlier.is(Strength::Async) || time < firstInFlight);
  }
};

/// Which accesses of a launch happen before those that one block makes now.
///
/// An access carries the launch's time. It is ordered before a later one if its thread has since
/// released, and the later thread has acquired since it was made. The two are not matched by
/// address, and a warp or block releases as a whole. That keeps the state constant in size, and can
/// only hide a race.
class BlockOrder {
public:
  explicit BlockOrder(Launch& launch) : launch_(launch) {}

  void start(uint32_t block);
  /// For a new access. Once time outgrows it, accesses seem older than they are.
  uint32_t stamp() const { return std::min<uint64_t>(launch_.time, UINT32_MAX - 1); }
  /// What other blocks left in the shadow of shared memory is of no account.
  Horizon horizon(uint32_t warp, bool isShared) const {
    return {block_, isShared ? UINT32_MAX : static_cast<uint32_t>(launch_.firstUnsettledBlock),
            lastBarrier_, warps_[warp].synced, firstInFlight_};
  }
  bool precedes(const Access& earlier, bool wasWrite, uint32_t thread) const;
  /// Whether the warp may have heard from another block.
  bool hasAcquired(uint32_t warp) const { return warps_[warp].acquiredFromGrid != 0; }

  void syncLanes(uint32_t warp, uint32_t members);
  void arrive(uint32_t warp, uint32_t barrier);
  void open(uint32_t barrier, bool isForAll);
  /// A fence, or an access that releases.
  void fence(uint32_t warp, bool reachesGrid);
  /// A strong write. It publishes no plain write, but earlier reads are over by then.
  void signal(uint32_t warp, bool reachesGrid);
  void acquire(uint32_t warp, bool reachesGrid);

  void commitCopies(uint32_t warp);
  /// Waits for all but the last `pendingGroups`.
  void awaitCopies(uint32_t warp, uint64_t pendingGroups);
  bool hasLanded(const Access& copy) const {
    return copy.time < warps_[copy.actor.thread / warpSize].copiesLanded;
  }

  static constexpr unsigned barrierCount = 16;

private:
  /// The last time of each kind of event.
  struct Warp {
    uint64_t synced = 0, acquired = 0, acquiredFromGrid = 0, copiesLanded = 0;
    Launch::Publication published;
    std::array<uint64_t, warpSize> lanesSynced{}; ///< With only part of the warp.
    std::vector<uint64_t> commits;
  };

  uint64_t tick() { return ++launch_.time; }
  Launch::Publication& publication();

  Launch& launch_;
  uint32_t block_ = 0;
  Launch::Publication* publication_ = nullptr;
  uint64_t lastBarrier_ = 0, firstInFlight_ = 0;
  std::vector<Warp> warps_;
  std::array<uint32_t, barrierCount> arrivals_{}; ///< A bit for each warp.
};

template <class Visit>
void forEachBit(uint32_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint32_t>(std::countr_zero(bits)));
}

} // namespace heddle::check
