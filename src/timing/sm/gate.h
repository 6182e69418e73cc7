#pragma once

#include "timing/clock.h"

namespace heddle::timing {

/// Something that instructions can only enter at times. It adds up how long it has been shut, so a
/// warp's wait for it is a difference of two readings and not a count kept cycle by cycle.
struct Gate {
  Cycle opensAt = 0;

  /// From the cycle after `now`, when it was open or about to be.
  void shut(Cycle now, Cycle until) {
    const Cycle from = std::max(now + 1, opensAt);
    if (until > from) total_ += until - from;
    opensAt = std::max(opensAt, until);
  }
  /// For one that was shut until `never`.
  void reopen(Cycle now) {
    total_ -= opensAt - now;
    opensAt = now;
  }
  Cycle shutBefore(Cycle now) const {
    return total_ - std::min(total_, opensAt - std::min(opensAt, now));
  }

private:
  Cycle total_ = 0;
};

/// The lane groups of one unit that a scheduler can reach.
class LaneGroups : public Gate {
public:
  LaneGroups(uint32_t first, uint32_t count) : first_(first), freeAt_(count) {}

  struct Turn {
    uint32_t group; ///< Among those of the whole SM.
    Cycle start;
  };
  /// With `slack`, it takes more instructions into a queue until it is that far behind.
  Turn take(Cycle now, Tick duration, Tick slack) {
    const bool isOnly = freeAt_.size() == 1;
    const auto group = isOnly ? freeAt_.begin() : std::ranges::min_element(freeAt_);
    const Tick start = std::max(*group, ticksOf(now));
    *group = start + duration;
    const Tick next = isOnly ? *group : std::ranges::min(freeAt_);
    shut(now, cycleOf(next - std::min(next, slack)));
    return {uint32_t(first_ + (group - freeAt_.begin())), cycleOf(start)};
  }

private:
  uint32_t first_;
  std::vector<Tick> freeAt_;
};

} // namespace heddle::timing
