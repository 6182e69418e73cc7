#include "check/warp_calls.h"

#include <fmt/core.h>

#include <numeric>

namespace heddle::check {

void WarpCalls::start() {
  for (Warp& warp : warps_) {
    warp.open.clear();
    warp.hasMetAcrossPaths = false;
  }
}

void WarpCalls::check(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  const auto lanes = static_cast<uint32_t>(call.mask);
  const uint64_t* masks = call.sources[0];
  if (lanes == ~0U &&
      std::accumulate(masks, masks + warpSize, uint64_t{~0U}, std::bit_and()) == ~0U)
    return view_.order.syncLanes(warp, lanes);

  const auto callOf = [&](uint32_t some) {
    const uint32_t lane = std::countr_zero(some);
    return eventOf(site, masks[lane], warp * warpSize + lane);
  };
  for (uint32_t rest = lanes; rest != 0;) {
    const auto members = static_cast<uint32_t>(masks[std::countr_zero(rest)]);
    uint32_t same = 0;
    for (uint32_t lane = 0; lane < warpSize; ++lane)
      same |= uint32_t{masks[lane] == members} << lane;
    same &= lanes;
    rest &= ~same;
    view_.order.syncLanes(warp, members);
    if (const uint32_t left = same & ~members)
      view_.run.reporter.report(Kind::WrongMask, &site, nullptr, [&] {
        return Finding{.message = "a mask leaves out a lane that gives it",
                       .events = {callOf(left)}};
      });
    else if (const uint32_t others = members & lanes & ~same)
      view_.run.reporter.report(Kind::WrongMask, &site, nullptr, [&] {
        return Finding{.message = "a mask names a lane that gives another mask",
                       .events = {callOf(same), callOf(others)}};
      });
    else if (same != members && view_.launch.kernel.hasExactMasks)
      arrive(warps_[warp], {&site, members, same});
  }
}

void WarpCalls::arrive(Warp& warp, const OpenCall& call) {
  const auto open = std::ranges::find(warp.open, call.members, &OpenCall::members);
  if (open == warp.open.end()) {
    if (warp.open.size() < warpSize) warp.open.push_back(call);
  } else if ((open->callers & call.callers) != 0) {
    *open = call;
  } else {
    warp.hasMetAcrossPaths = true;
    open->callers |= call.callers;
    if (open->callers == open->members) warp.open.erase(open);
  }
}

// A lane may exit instead of making a call, but not go round it and join those that did.
void WarpCalls::checkNoneWentRound(uint32_t warp, uint32_t lanes) {
  std::erase_if(warps_[warp].open, [&](const OpenCall& call) {
    const uint32_t missing = lanes & call.members & ~call.callers;
    if (missing == 0 || (lanes & call.callers) == 0) return false;
    view_.run.reporter.report(Kind::WrongMask, call.site, nullptr, [&] {
      const uint32_t caller = warp * warpSize + std::countr_zero(call.callers);
      return Finding{.message = fmt::format("a mask names lane {}, which goes on without the call",
                                            std::countr_zero(missing)),
                     .events = {eventOf(*call.site, call.members, caller)}};
    });
    return true;
  });
}

Event WarpCalls::eventOf(const Site& site, uint32_t members, uint32_t thread) const {
  return view_.eventOf(fmt::format("{} with mask {:#010x}", info(site.operation.op).name, members),
                       site, thread);
}

} // namespace heddle::check
