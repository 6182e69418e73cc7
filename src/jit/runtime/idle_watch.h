#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace heddle::jit {

/// Counts the turns of a block in which the only lanes to run were those of the turn before, and
/// they made only idle rounds of their loops (plan/idle_rounds.h).
class IdleWatch {
public:
  void start(uint32_t warps) {
    warps_.assign(warps, {});
    idleTurns_ = 0;
    isBusy_ = false;
  }

  void ran(uint32_t warp, uint32_t lanes) { warps_[warp].ran |= lanes; }
  /// These lanes end a round of a loop.
  template <class IsBusy>
  void yielded(uint32_t warp, uint32_t lanes, IsBusy isBusy) {
    warps_[warp].idled |= lanes;
    for (; lanes != 0 && !isBusy_; lanes &= lanes - 1) isBusy_ = isBusy(std::countr_zero(lanes));
  }
  void endTurn() {
    for (Warp& warp : warps_) {
      isBusy_ |= warp.ran != warp.idled || warp.idled != warp.idledBefore;
      warp = {.idledBefore = warp.idled};
    }
    idleTurns_ = isBusy_ ? 0 : idleTurns_ + 1;
    isBusy_ = false;
  }

  /// The last so many in a row.
  uint64_t idleTurns() const { return idleTurns_; }
  uint32_t idleLanes(uint32_t warp) const { return warps_[warp].idledBefore; }

private:
  struct Warp {
    uint32_t ran = 0, idled = 0, idledBefore = 0;
  };

  std::vector<Warp> warps_;
  uint64_t idleTurns_ = 0;
  bool isBusy_ = false;
};

} // namespace heddle::jit
