#pragma once

#include "timing/prefetch.h"
#include "timing/sm/gate.h"
#include "timing/sm/warp.h"

namespace heddle::timing {

/// One of an SM's schedulers: its warps, which of them are ready, and whose turn it is.
class WarpScheduler {
public:
  WarpScheduler(uint32_t number, arch::Policy policy) : number(number), policy_(policy) {}

  void add(Warp& warp) {
    warp.position = warps_.size();
    warps_.push_back({&warp});
  }

  void remove(const Warp& warp) {
    const uint32_t position = warp.position;
    warps_.erase(warps_.begin() + position);
    for (size_t at = position; at < warps_.size(); ++at) warps_[at].warp->position = at;
    const uint64_t below = lowMask(position);
    for (uint64_t* set : {&ready_, &timed_}) *set = (*set & below) | (*set >> 1 & ~below);
    if (last_ == &warp) last_ = nullptr;
    turn_ -= turn_ > position;
  }

  /// The warp's operands will be ready at `cycle`.
  void expect(const Warp& warp, Cycle cycle) {
    warps_[warp.position].readyAt = cycle;
    timed_ |= 1ULL << warp.position;
    nextReady_ = std::min(nextReady_, cycle);
    wakeAt = std::min(wakeAt, std::max(cycle, slotAt));
  }

  /// Calls `notice` with each warp that has become ready.
  template <class Notice>
  void promote(Cycle now, Notice notice) {
    if (now < nextReady_) return;
    uint64_t due = 0;
    Cycle next = never;
    forEachBit(timed_, [&](unsigned position) {
      const Cycle readyAt = warps_[position].readyAt;
      due |= uint64_t{readyAt <= now} << position;
      next = std::min(next, readyAt <= now ? never : readyAt);
    });
    nextReady_ = next;
    timed_ &= ~due;
    ready_ |= due;
    forEachBit(due, [&](unsigned position) { notice(*warps_[position].warp); });
  }

  /// Takes out the ready warp that the policy likes best, of those that `opensAt` lets in now. If
  /// there is none it sleeps until there may be.
  template <class OpensAt>
  Warp* pick(Cycle now, OpensAt opensAt) {
    Cycle soonest = nextReady_;
    for (uint64_t candidates = ready_; candidates != 0;) {
      const unsigned position = favourite(candidates);
      Warp* warp = warps_[position].warp;
      if (const Cycle opening = opensAt(*warp); opening > now) {
        soonest = std::min(soonest, opening);
        candidates &= ~(1ULL << position);
        continue;
      }
      ready_ &= ~(1ULL << position);
      turn_ = position + 1;
      return last_ = warp;
    }
    wakeAt = soonest;
    return nullptr;
  }

  /// Undoes the last `pick`.
  void putBack(const Warp& warp) {
    ready_ |= 1ULL << warp.position;
    turn_ = warp.position;
  }
  size_t size() const { return warps_.size(); }

  void prefetchWarps(Cycle until) const {
    forEachBit(ready_ | timed_, [&](unsigned position) {
      if (warps_[position].readyAt < until) prefetch(warps_[position].warp);
    });
  }

  /// After an issue.
  void planNextTurn() { wakeAt = ready_ != 0 ? slotAt : std::max(slotAt, nextReady_); }
  /// A queue has room again.
  void nudge(Cycle now) {
    if (ready_ != 0) wakeAt = std::min(wakeAt, std::max(now, slotAt));
  }

  const uint32_t number;
  Cycle wakeAt = never;
  Cycle slotAt = 0; ///< Its next chance to issue.
  Gate replays;     ///< The part of that wait which goes on issuing one instruction again.
  std::array<LaneGroups*, pipeCount> pipes{};
  std::array<Cycle, registerBanks> bankFreeAt{};
  const Warp* lastReader = nullptr; ///< Whose registers the reuse cache holds.

  LaneGroups& groups(Pipe pipe) const { return *pipes[static_cast<size_t>(pipe)]; }

private:
  struct Entry {
    Warp* warp;
    Cycle readyAt = 0;
  };

  unsigned favourite(uint64_t candidates) const {
    if (policy_ == arch::Policy::RoundRobin) {
      const uint64_t later = candidates & ~lowMask(turn_);
      return std::countr_zero(later != 0 ? later : candidates);
    }
    if (last_ && (candidates >> last_->position & 1)) return last_->position;
    return policy_ == arch::Policy::Oldest ? std::countr_zero(candidates)
                                           : std::bit_width(candidates) - 1;
  }

  const arch::Policy policy_;
  std::vector<Entry> warps_;       ///< Oldest first.
  uint64_t ready_ = 0, timed_ = 0; ///< Sets of positions.
  Cycle nextReady_ = never;
  Warp* last_ = nullptr;
  unsigned turn_ = 0;
};

} // namespace heddle::timing
