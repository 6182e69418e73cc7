#include "check/block_order.h"

#include <algorithm>

namespace heddle::check {

void BlockOrder::start(uint32_t block) {
  block_ = block;
  publication_ = nullptr;
  lastBarrier_ = firstInFlight_ = 0;
  warps_.assign(ceilDiv(launch_.block.volume(), warpSize), {});
  arrivals_ = {};
}

bool BlockOrder::precedes(const Access& earlier, bool wasWrite, uint32_t thread) const {
  const Warp& own = warps_[thread / warpSize];
  const auto isPublished = [&](const Launch::Publication& last) {
    return earlier.time < last.fenced ||
           (earlier.time < last.signalled && (!wasWrite || earlier.actor.isStrong()));
  };
  if (earlier.block != block_) {
    if (earlier.time >= own.acquiredFromGrid) return false;
    const auto last = launch_.publications.find(earlier.block);
    return last != launch_.publications.end() && isPublished(last->second);
  }

  const uint32_t other = earlier.actor.thread;
  if (other == thread || earlier.time < lastBarrier_) return true;
  if (other / warpSize == thread / warpSize) {
    constexpr unsigned firstWithIndependentLanes = 70;
    if (launch_.kernel.code.target < firstWithIndependentLanes || earlier.time < own.synced ||
        earlier.time <
            std::min(own.lanesSynced[other % warpSize], own.lanesSynced[thread % warpSize]))
      return true;
  }
  return earlier.time < own.acquired && isPublished(warps_[other / warpSize].published);
}

void BlockOrder::syncLanes(uint32_t warp, uint32_t members) {
  const uint64_t now = tick();
  if (members == lowMask(warpSize))
    warps_[warp].synced = now;
  else
    forEachBit(members, [&](uint32_t lane) { warps_[warp].lanesSynced[lane] = now; });
}

void BlockOrder::arrive(uint32_t warp, uint32_t barrier) {
  arrivals_[barrier] |= 1U << warp;
  fence(warp, false);
}

void BlockOrder::open(uint32_t barrier, bool isForAll) {
  const uint64_t now = tick();
  if (isForAll) lastBarrier_ = now;
  uint64_t fromGrid = 0;
  for (const Warp& warp : warps_) fromGrid = std::max(fromGrid, warp.acquiredFromGrid);
  forEachBit(std::exchange(arrivals_[barrier], 0), [&](uint32_t warp) {
    warps_[warp].acquired = now;
    warps_[warp].acquiredFromGrid = fromGrid;
  });
}

Launch::Publication& BlockOrder::publication() {
  if (!publication_) publication_ = &launch_.publications[block_];
  return *publication_;
}

void BlockOrder::fence(uint32_t warp, bool reachesGrid) {
  warps_[warp].published.fenced = tick();
  if (reachesGrid) publication().fenced = launch_.time;
}

void BlockOrder::signal(uint32_t warp, bool reachesGrid) {
  warps_[warp].published.signalled = tick();
  if (reachesGrid) publication().signalled = launch_.time;
}

void BlockOrder::acquire(uint32_t warp, bool reachesGrid) {
  Warp& own = warps_[warp];
  own.acquired = tick();
  if (reachesGrid) {
    own.acquiredFromGrid = own.acquired;
    return;
  }
  // Another warp may be passing on what it heard from another block.
  for (const Warp& other : warps_)
    own.acquiredFromGrid = std::max(own.acquiredFromGrid, other.acquiredFromGrid);
}

void BlockOrder::commitCopies(uint32_t warp) { warps_[warp].commits.push_back(tick()); }

void BlockOrder::awaitCopies(uint32_t warp, uint64_t pendingGroups) {
  std::vector<uint64_t>& commits = warps_[warp].commits;
  if (commits.size() <= pendingGroups) return;
  const auto pending = commits.end() - static_cast<ptrdiff_t>(pendingGroups);
  warps_[warp].copiesLanded = pending[-1];
  commits.erase(commits.begin(), pending);
  firstInFlight_ = std::ranges::min_element(warps_, {}, &Warp::copiesLanded)->copiesLanded;
}

} // namespace heddle::check
