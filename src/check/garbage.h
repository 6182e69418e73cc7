#pragma once

#include "check/access.h"

namespace heddle::check {

/// Follows the values that a block loads from unwritten memory, or from between shared variables.
/// They are a finding only once they are used. A scan works on the spare end of its array too, so
/// what is made of garbage and stored in shared memory is only garbage in turn. It is called
/// without the run's lock.
class GarbageTracker {
public:
  explicit GarbageTracker(const BlockView& view)
      : view_(view), suspects_(ceilDiv(view.launch.block.volume(), warpSize)) {}

  void start();
  /// Before these lanes make an access.
  void follow(uint32_t warp, uint32_t site, uint32_t lanes) {
    spreadingLanes_ = 0;
    if (!suspects_[warp].empty()) followSuspects(warp, site, lanes);
  }
  /// After one that has garbage lanes.
  void add(const Access& access);
  /// After any in shared memory.
  void spread(const Access& access) {
    if (spreadingLanes_ != 0) spreadLanes(access);
  }

private:
  /// Lanes that hold garbage from one load.
  struct Suspect {
    uint32_t site = 0, lanes = 0;
    const ValueFlow* flow = nullptr;
    std::array<uint64_t, warpSize> addresses{};
  };

  /// The load that some garbage began with.
  struct Origin {
    uint32_t site = 0, thread = 0;
    uint64_t address = 0;
  };

  Origin originOf(const Origin& load) const;
  void spreadLanes(const Access& access);
  void followSuspects(uint32_t warp, uint32_t site, uint32_t lanes);
  bool isOutside(uint64_t address) const;
  void report(const Origin& load, const Site* use) const;

  const BlockView& view_;
  std::vector<std::vector<Suspect>> suspects_; ///< By warp.
  /// The lanes that are storing garbage now, and where they have it from.
  uint32_t spreadingLanes_ = 0;
  std::array<Origin, warpSize> spreading_;
  std::unordered_map<uint64_t, Origin> stored_; ///< By address.
};

} // namespace heddle::check
