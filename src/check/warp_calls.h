#pragma once

#include "check/access.h"
#include "jit/runtime/native.h"

namespace heddle::check {

/// Checks the masks of a block's warp-level calls, and passes on the order that they give.
class WarpCalls {
public:
  explicit WarpCalls(BlockView& view)
      : view_(view), warps_(ceilDiv(view.launch.block.volume(), warpSize)) {}

  void start();
  /// At every probe, which these lanes reach together.
  void note(uint32_t warp, uint32_t lanes) {
    if (!warps_[warp].open.empty()) checkNoneWentRound(warp, lanes);
  }
  void check(uint32_t warp, const Site& site, const jit::NativeCall& call);
  /// If not, a lane that was missing from a call never made it.
  bool hasMetAcrossPaths(uint32_t warp) const { return warps_[warp].hasMetAcrossPaths; }

private:
  /// One that only some of its members have made. The others may have exited, or be on their way.
  struct OpenCall {
    const Site* site;
    uint32_t members, callers;
  };
  struct Warp {
    std::vector<OpenCall> open;
    bool hasMetAcrossPaths = false;
  };

  void arrive(Warp& warp, const OpenCall& call);
  void checkNoneWentRound(uint32_t warp, uint32_t lanes);
  Event eventOf(const Site& site, uint32_t members, uint32_t thread) const;

  BlockView& view_;
  std::vector<Warp> warps_;
};

} // namespace heddle::check
