#pragma once

#include "check/run.h"

#include <utility>

namespace heddle::check {

/// The accesses that plainly come before what a warp does now: most of those that do.
struct Horizon {
  Time passed;     ///< Before this, all of them.
  Time start, end; ///< Between these, all are its own block's.
  Time lastBarrier;
  const Knowledge* known;
  bool keepsAllReads; ///< Also those beside another block's, which its own may come to follow.

  bool isOwn(Cell earlier) const { return earlier.bits - start < end - start; }
  /// Of two blocks' reads the earlier stays: a write to come is likely the later block's.
  bool addsReadTo(Cell read) const { return keepsAllReads || isOwn(read); }
  bool covers(Cell earlier, Cell now) const {
    if (earlier.isBefore(passed) || (now.is(Manner::Coherent) && earlier.is(Manner::Coherent)))
      return true;
    if (!isOwn(earlier)) return false;
    const uint32_t warp = earlier.thread() / warpSize;
    if (earlier.is(Manner::Async)) return earlier.isBefore(known->copies[warp]);
    return earlier.thread() == now.thread() || earlier.isBefore(lastBarrier) ||
           earlier.isBefore(known->warps[warp]);
  }
};

/// Which accesses of a launch happen before those that one block makes now.
///
/// Barriers of every kind pass vector clocks between warps. A strong write leaves a `Release`,
/// which counts for a warp that later reads the same channel, or hears from one that did.
class BlockOrder {
public:
  static constexpr unsigned barrierCount = 16;

  BlockOrder(Timeline& timeline, std::shared_ptr<Launch> launch)
      : timeline_(timeline), launch_(std::move(launch)) {}

  void start(uint64_t block, const Cluster* cluster, uint32_t rank);
  uint64_t block() const { return block_; }
  uint32_t rank() const { return rank_; }
  const std::shared_ptr<Releases>& releases() const { return releases_; }
  /// For a new access.
  Time stamp() {
    isStamped_ = true;
    return now_;
  }
  Horizon horizon(uint32_t warp, bool isShared) const {
    const Knowledge* known = &warps_[warp].known;
    if (!isShared)
      return {settled_, stretchStart_, stretchEnd_, lastBarrier_, known, launch_->kernel.acquires};
    if (cluster_) return {cluster_->birth, stretchStart_, stretchEnd_, lastBarrier_, known, true};
    // What earlier blocks left in the shadow is of no account.
    return {std::min(lastBarrier_, firstInFlight_), birth_, never, lastBarrier_, known, true};
  }
  /// For an access of the same launch, by `block`.
  bool precedes(Cell earlier, uint64_t block, Release::Need need, uint32_t thread) const;
  /// For a copy of its own: whether `warp` knows that it has landed.
  bool hasLanded(Cell copy, uint32_t warp) const;
  /// Whether any warp knows of an access by the cluster's block of this rank.
  bool hasHeardOf(Cell access, uint32_t rank) const;

  LaunchPoint launchPoint(uint32_t warp);

  void syncLanes(uint32_t warp, uint32_t members);
  void arrive(uint32_t warp, uint32_t barrier, bool isForAll);
  void open(uint32_t barrier, bool isForAll);
  /// With `landsCopies`, the barrier also waits for the warp's copies so far.
  void arrive(uint32_t warp, SplitBarrier& barrier, bool isInOwnBlock, bool landsCopies);
  void wait(uint32_t warp, const SplitBarrier& barrier);
  /// Every block has been at the barrier of a cooperative launch since `time`.
  void settle(Time time);

  void fence(uint32_t warp, bool reachesGrid);
  void release(uint32_t warp, Channels channels, bool reachesGrid);
  void acquire(uint32_t warp, Channels channels);

  void startCopy(uint32_t warp);
  void commitCopies(uint32_t warp) { warps_[warp].commits.push_back(advance()); }
  /// Waits for all but the last `pendingGroups`.
  void awaitCopies(uint32_t warp, uint64_t pendingGroups);

private:
  struct Warp {
    Knowledge known;
    Time lastCopy = 0;
    Release::Reach blockFence, gridFence;
    std::array<Time, warpSize> lanesSynced{};  ///< With only part of the warp.
    std::array<uint32_t, warpSize> lanesMet{}; ///< In those calls, or by those that each has met.
    std::vector<Time> commits;
  };
  struct NamedBarrier {
    uint32_t warps = 0; ///< A bit for each that has arrived.
    std::unique_ptr<Knowledge> arrived;
  };

  /// Gives a time after all the accesses so far.
  Time advance();
  void takeTime(bool isNewStretch);
  void shareKnowledge();
  /// What any other warp did before this may be known to `warp`.
  Time heardOfBlock(uint32_t warp) const;
  Time heardFromFlags(uint32_t warp) const;

  Timeline& timeline_;
  const std::shared_ptr<Launch> launch_;
  uint64_t block_ = 0;
  const Cluster* cluster_ = nullptr;
  uint32_t rank_ = 0;

  Time now_ = 0, birth_ = 0, stretchStart_ = 0, stretchEnd_ = 0, settled_ = 0;
  bool isStamped_ = false;
  Time lastBarrier_ = 0;
  Time firstInFlight_ = never; ///< Every warp knows that the copies before this have landed.
  /// The last fence that reaches the grid, and the last that other warps may have heard of.
  Time lastGridFence_ = 0, sharedGridFence_ = 0;
  bool hasNews_ = false; ///< Some warp knows more than the last barrier told.
  std::vector<Warp> warps_;
  std::array<NamedBarrier, barrierCount> barriers_;
  std::shared_ptr<Releases> releases_;
};

} // namespace heddle::check
