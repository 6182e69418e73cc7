#pragma once

#include "check/tags.h"
#include "check/warp_calls.h"

namespace heddle::check {

/// Gives tags to a block's garbage: what it loads from unwritten memory or from between shared
/// variables, and what it shuffles from lanes that are not there. That is a finding only once it is
/// used. A scan works on the spare end of its array too, so garbage that is stored in shared memory
/// only leaves that unwritten. It is called without the run's lock.
class GarbageTracker {
public:
  GarbageTracker(const BlockView& view, const WarpCalls& warpCalls)
      : view_(view), warpCalls_(warpCalls),
        suspects_(ceilDiv(view.launch.block.volume(), warpSize)) {}

  void start();
  /// Before an access.
  void begin(uint32_t warp, const Site& site, const jit::NativeCall& call) {
    spreadingLanes_ = answeredLanes_ = 0;
    if (site.hasTags && !suspects_[warp].empty()) use(warp, site, call);
  }
  /// After a part of it that has garbage lanes.
  void add(const Access& access);
  /// After any part of it in shared memory.
  void spread(const Access& access) {
    if (spreadingLanes_ != 0) spreadLanes(access);
  }
  /// Sets the probe's result, if it has one, for the last access.
  void answer(const jit::NativeCall& call) const;

  void shuffle(uint32_t warp, const jit::NativeCall& call);
  /// For a probe whose last operand is tags.
  void use(uint32_t warp, const Site& site, const jit::NativeCall& call);

private:
  /// The load or shuffle that some garbage began with.
  struct Origin {
    const Site* site = nullptr;
    uint64_t address = 0; ///< For a shuffle, the lane that it reads.
    uint32_t thread = 0;
    bool mayBePadding = false;
  };
  /// The last garbage that each lane of a warp got from one site.
  struct Suspect {
    const Site* site;
    std::array<Origin, warpSize> origins;
  };

  /// Has `answer` give `lane` a tag, for the results in `elements`.
  void tag(uint32_t warp, const Site& site, unsigned lane, const Origin& origin, uint32_t elements);
  void spreadLanes(const Access& access);
  bool isOutside(uint64_t address) const;
  void report(const Origin& origin, std::optional<std::pair<const Site*, uint32_t>> use) const;

  const BlockView& view_;
  const WarpCalls& warpCalls_;
  std::vector<std::vector<Suspect>> suspects_; ///< By warp.
  uint32_t answeredLanes_ = 0;
  std::array<uint32_t, warpSize> answers_{};
  /// The lanes that are storing garbage now, and where they have it from.
  uint32_t spreadingLanes_ = 0;
  std::array<Origin, warpSize> spreading_;
  std::unordered_map<uint64_t, Origin> stored_; ///< By address.
};

} // namespace heddle::check
