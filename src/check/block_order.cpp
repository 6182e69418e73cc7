#include "check/block_order.h"

#include <algorithm>

namespace heddle::check {

void BlockOrder::start(uint64_t block, const Cluster* cluster, uint32_t rank) {
  block_ = block;
  cluster_ = cluster;
  rank_ = rank;
  birth_ = lastBarrier_ = now_ = timeline_.end();
  takeTime(true);
  settled_ = launch_->settled;
  firstInFlight_ = never;
  lastGridFence_ = sharedGridFence_ = 0;
  hasNews_ = false;
  warps_.assign(ceilDiv(launch_->block.volume(), warpSize), {});
  barriers_ = {};
  releases_ = std::make_shared<Releases>();
}

void BlockOrder::takeTime(bool isNewStretch) {
  if (isNewStretch) {
    timeline_.open({launch_, block_});
    now_ = stretchStart_ = timeline_.end();
  }
  // Blocks that take turns need time in hand, lest each turn start a stretch.
  constexpr Time least = 64 * tick, most = 4096 * tick;
  timeline_.extend(launch_->takesTurns() ? std::clamp(now_ - birth_, least, most) : tick);
  stretchEnd_ = timeline_.end();
}

Time BlockOrder::advance() {
  if (!std::exchange(isStamped_, false)) return now_;
  now_ += tick;
  if (now_ == stretchEnd_) takeTime(stretchEnd_ != timeline_.end());
  return now_;
}

bool BlockOrder::precedes(Cell earlier, uint64_t block, Release::Need need, uint32_t thread) const {
  const Warp& own = warps_[thread / warpSize];
  const auto isReleased = [&](const Releases& releases) {
    return std::ranges::any_of(releases.all(), [&](const Release& release) {
      return release.covers(earlier, need) && own.known.acquisitions.follow(release);
    });
  };
  if (cluster_)
    if (const auto rank = cluster_->rankOf(block);
        rank && earlier.isBefore(own.known.blocks[*rank]))
      return true;
  if (block != block_) {
    const auto found = launch_->releases.find(block);
    if (found != launch_->releases.end()) return isReleased(*found->second);
    return launch_->hasLostReleases && own.known.acquisitions.channels() != 0;
  }

  const uint32_t other = earlier.thread();
  if (other == thread || earlier.isBefore(lastBarrier_) ||
      earlier.isBefore(own.known.warps[other / warpSize]))
    return true;
  if (other / warpSize == thread / warpSize &&
      (launch_->kernel.isLockstep ||
       ((own.lanesMet[thread % warpSize] >> other % warpSize & 1) != 0 &&
        earlier.isBefore(
            std::min(own.lanesSynced[other % warpSize], own.lanesSynced[thread % warpSize])))))
    return true;
  return isReleased(*releases_);
}

bool BlockOrder::hasLanded(Cell copy, uint32_t warp) const {
  const uint32_t issuer = copy.thread() / warpSize;
  const Knowledge& known = warps_[warp].known;
  if (copy.isBefore(known.copies[issuer])) return true;
  // Flags and other blocks do not pass on when the wait was.
  return copy.isBefore(warps_[issuer].known.copies[issuer]) &&
         (copy.isBefore(known.blocks[rank_]) || copy.isBefore(heardFromFlags(warp)));
}

bool BlockOrder::hasHeardOf(Cell access, uint32_t rank) const {
  for (uint32_t warp = 0; warp < warps_.size(); ++warp)
    if (precedes(access, cluster_->members[rank].block, Release::Nothing, warp * warpSize))
      return true;
  return false;
}

LaunchPoint BlockOrder::launchPoint(uint32_t warp) {
  const bool hasHeard =
      cluster_ || launch_->gridArrivals != 0 || warps_[warp].known.acquisitions.channels() != 0;
  return {launch_, block_, warp, {heardOfBlock(warp), advance()}, hasHeard};
}

void BlockOrder::syncLanes(uint32_t warp, uint32_t members) {
  const Time now = advance();
  Warp& own = warps_[warp];
  if (members == lowMask(warpSize)) {
    own.known.warps[warp] = now;
    return;
  }
  uint32_t met = members;
  forEachBit(members, [&](uint32_t lane) { met |= own.lanesMet[lane]; });
  forEachBit(members, [&](uint32_t lane) {
    own.lanesSynced[lane] = now;
    own.lanesMet[lane] = met;
  });
}

void BlockOrder::arrive(uint32_t warp, uint32_t barrier, bool isForAll) {
  if (isForAll) return;
  NamedBarrier& named = barriers_[barrier];
  if (!named.arrived) named.arrived = std::make_unique<Knowledge>();
  syncLanes(warp, lowMask(warpSize));
  named.warps |= 1U << warp;
  named.arrived->join(warps_[warp].known);
}

void BlockOrder::open(uint32_t barrier, bool isForAll) {
  sharedGridFence_ = lastGridFence_;
  NamedBarrier& named = barriers_[barrier];
  if (named.warps != 0) {
    forEachBit(std::exchange(named.warps, 0),
               [&](uint32_t warp) { warps_[warp].known.join(*named.arrived); });
    *named.arrived = {};
  }
  if (!isForAll) return;
  lastBarrier_ = advance();
  if (std::exchange(hasNews_, false)) shareKnowledge();
}

void BlockOrder::shareKnowledge() {
  Knowledge all;
  for (const Warp& warp : warps_) all.join(warp.known);
  firstInFlight_ = never;
  for (size_t index = 0; index < warps_.size(); ++index) {
    warps_[index].known = all;
    if (warps_[index].lastCopy != 0 && warps_[index].lastCopy >= all.copies[index])
      firstInFlight_ = std::min(firstInFlight_, std::max(all.copies[index], birth_));
  }
}

void BlockOrder::arrive(uint32_t warp, SplitBarrier& barrier, bool isInOwnBlock, bool landsCopies) {
  const Time now = advance();
  Knowledge& arrived = barrier.arrived;
  if (!isInOwnBlock) {
    arrived.joinAcrossBlocks(warps_[warp].known);
    arrived.blocks[rank_] = now;
    return;
  }
  arrived.join(warps_[warp].known);
  arrived.warps[warp] = now;
  if (landsCopies) arrived.copies[warp] = now;
}

void BlockOrder::wait(uint32_t warp, const SplitBarrier& barrier) {
  warps_[warp].known.join(barrier.opened);
  sharedGridFence_ = lastGridFence_;
  hasNews_ = true;
}

void BlockOrder::settle(Time time) {
  if (time <= settled_) return;
  settled_ = time;
  takeTime(true);
}

Time BlockOrder::heardFromFlags(uint32_t warp) const {
  Time time = 0;
  for (const Release& release : releases_->all())
    if (release.warps != 1U << warp && warps_[warp].known.acquisitions.follow(release))
      time = std::max(time, release.reaches[Release::BlockFence].warps);
  return time;
}

Time BlockOrder::heardOfBlock(uint32_t warp) const {
  const Knowledge& known = warps_[warp].known;
  Time time = std::max({lastBarrier_, known.blocks[rank_], heardFromFlags(warp)});
  for (uint32_t other = 0; other < warps_.size(); ++other)
    if (other != warp) time = std::max(time, known.warps[other]);
  return time;
}

void BlockOrder::fence(uint32_t warp, bool reachesGrid) {
  Warp& own = warps_[warp];
  own.blockFence = {heardOfBlock(warp), advance()};
  if (!reachesGrid) return;
  own.gridFence = own.blockFence;
  lastGridFence_ = own.gridFence.warps;
}

void BlockOrder::release(uint32_t warp, Channels channels, bool reachesGrid) {
  const Warp& own = warps_[warp];
  if (const Channels heard = own.known.acquisitions.channels())
    forEachBit(channels, [&](uint32_t channel) { launch_->carried[channel] |= heard; });
  Release release{channels, ++launch_->lastSerial, 1U << warp};
  release.reaches = {{{std::max(lastBarrier_, own.blockFence.block), advance()},
                      own.blockFence,
                      {std::max(own.gridFence.block, sharedGridFence_), own.gridFence.warps}}};
  releases_->add(release);
  if (!reachesGrid) return;
  launch_->publish(block_, releases_);

  // What it has heard from the rest of its cluster goes with it.
  for (uint32_t rank = 0; cluster_ && lastGridFence_ != 0 && rank < cluster_->members.size();
       ++rank) {
    if (rank == rank_ || own.known.blocks[rank] == 0) continue;
    release.reaches.fill({own.known.blocks[rank], 0});
    const Cluster::Member& member = cluster_->members[rank];
    member.releases->add(release);
    launch_->publish(member.block, member.releases);
  }
}

void BlockOrder::acquire(uint32_t warp, Channels channels) {
  forEachBit(channels, [&](uint32_t channel) { channels |= launch_->carried[channel]; });
  warps_[warp].known.acquisitions.add(channels, ++launch_->lastSerial);
  hasNews_ = true;
}

void BlockOrder::startCopy(uint32_t warp) {
  warps_[warp].lastCopy = now_;
  firstInFlight_ = std::min(firstInFlight_, now_);
}

void BlockOrder::awaitCopies(uint32_t warp, uint64_t pendingGroups) {
  std::vector<Time>& commits = warps_[warp].commits;
  if (commits.size() <= pendingGroups) return;
  const auto pending = commits.end() - static_cast<ptrdiff_t>(pendingGroups);
  Time& landed = warps_[warp].known.copies[warp];
  landed = std::max(landed, pending[-1]);
  commits.erase(commits.begin(), pending);
  hasNews_ = true;
}

} // namespace heddle::check
