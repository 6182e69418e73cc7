#pragma once

#include "timing/code/decoded.h"
#include "timing/sm/lanes.h"

#include <utility>

namespace heddle::timing {

/// The sets of a warp's lanes that the hardware runs apart. The JIT joins lanes wherever it can.
class Parts {
public:
  /// These lanes start a run.
  void enter(uint32_t lanes, Join join) {
    if (joining_ != 0) merge(std::exchange(joining_, 0));
    if (parts_[0] == lanes) return;
    if (join == Join::Before) return merge(lanes);
    if (join == Join::After) joining_ = lanes;
    for (unsigned at = 0, end = count_; at < end; ++at)
      if (const uint32_t rest = parts_[at] & ~lanes; rest != 0 && rest != parts_[at]) {
        parts_[at] &= lanes;
        parts_[count_++] = rest;
      }
  }

  /// Calls `visit(number, lanes)` for each part that has some of these lanes of the run.
  template <class Visit>
  void forEach(uint32_t lanes, Visit visit) const {
    for (uint8_t at = 0; lanes != 0; lanes &= ~parts_[at++])
      if (const uint32_t own = parts_[at] & lanes) visit(at, own);
  }

private:
  void merge(uint32_t lanes) {
    unsigned kept = 0;
    for (unsigned at = 0; at < count_; ++at)
      if (const uint32_t rest = parts_[at] & ~lanes) parts_[kept++] = rest;
    parts_[kept] = parts_[0];
    parts_[0] = lanes;
    count_ = kept + 1;
  }

  uint32_t count_ = 1, joining_ = 0;
  std::array<uint32_t, warpSize> parts_{~0U};
};

} // namespace heddle::timing
