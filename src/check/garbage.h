#pragma once

#include "check/access.h"

namespace heddle::check {

/// Follows the values that a block loads from unwritten memory, or from between shared variables.
/// They are a finding only once they are used. It is called without the run's lock.
class GarbageTracker {
public:
  explicit GarbageTracker(const BlockView& view)
      : view_(view), suspects_(ceilDiv(view.launch.block.volume(), warpSize)) {}

  void start();
  /// Before these lanes make an access.
  void follow(uint32_t warp, uint32_t site, uint32_t lanes) {
    if (!suspects_[warp].empty()) followSuspects(warp, site, lanes);
  }
  /// After one that has garbage lanes.
  void add(const Access& access);

private:
  /// Lanes that hold garbage from one load.
  struct Suspect {
    uint32_t site = 0, lanes = 0;
    const ValueFlow* flow = nullptr;
    std::array<uint64_t, warpSize> addresses{};
  };

  void followSuspects(uint32_t warp, uint32_t site, uint32_t lanes);
  bool isOutside(uint64_t address) const;
  void report(uint32_t site, uint32_t thread, uint64_t address, const Site* use) const;

  const BlockView& view_;
  std::vector<std::vector<Suspect>> suspects_; ///< By warp.
};

} // namespace heddle::check
