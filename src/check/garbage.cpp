#include "check/garbage.h"

#include <algorithm>

namespace heddle::check {

void GarbageTracker::start() {
  for (std::vector<Suspect>& suspects : suspects_) suspects.clear();
}

void GarbageTracker::add(const Access& access) {
  const Site& site = access.site;
  const Footprint& footprint = access.footprint;
  const bool isWhole = site.role != Site::Load ||
                       access.garbageWords == lowMask(ceilDiv(footprint.bytes, wordBytes));
  const uint32_t words = isWhole ? ValueFlow::allWords : access.garbageWords;
  const auto addressOf = [&](uint32_t lane) {
    return footprint.address(lane) + uint64_t{wordBytes} * std::countr_zero(words);
  };
  const auto reportAll = [&] {
    forEachBit(access.garbageLanes, [&](uint32_t lane) {
      report(access.index, access.thread(lane), addressOf(lane), nullptr);
    });
  };
  if (site.isOfMbarrier()) return reportAll();
  if (site.operation.op == ir::Op::Atomic) {
    // An exchange needs no earlier value.
    if (site.operation.modeAs<ir::AtomicOp>() != ir::AtomicOp::Exchange) reportAll();
    return;
  }
  if (access.isWrite || info(site.operation.op).family == ir::Family::Async) return;

  const ValueFlow& flow = view_.launch.kernel.flowOf(access.index, words);
  if (flow.mattersAtOnce) return reportAll();
  if (flow.sinks.empty() && flow.copies.empty()) return;
  std::vector<Suspect>& suspects = suspects_[access.warp];
  const auto known = std::ranges::find(suspects, &flow, &Suspect::flow);
  Suspect& suspect =
      known != suspects.end() ? *known : suspects.emplace_back(Suspect{access.index, 0, &flow});
  forEachBit(access.garbageLanes, [&](uint32_t lane) {
    if (flow.sinks.empty() && !isOutside(addressOf(lane))) return;
    suspect.lanes |= 1U << lane;
    suspect.addresses[lane] = addressOf(lane);
  });
}

void GarbageTracker::followSuspects(uint32_t warp, uint32_t site, uint32_t lanes) {
  for (Suspect& suspect : suspects_[warp]) {
    const ValueFlow& flow = *suspect.flow;
    const bool isUsed = flow.sinks.contains(site);
    if (isUsed || flow.copies.contains(site))
      forEachBit(suspect.lanes & lanes, [&](uint32_t lane) {
        if (isUsed || isOutside(suspect.addresses[lane]))
          report(suspect.site, warp * warpSize + lane, suspect.addresses[lane],
                 &view_.launch.kernel.sites[site]);
      });
    if (isUsed || (suspect.site == site && !flow.accumulates)) suspect.lanes &= ~lanes;
  }
  std::erase_if(suspects_[warp], [](const Suspect& suspect) { return suspect.lanes == 0; });
}

bool GarbageTracker::isOutside(uint64_t address) const {
  return view_.isShared(address) &&
         !view_.launch.sharedLayout->isInside(address % jit::windowBytes);
}

void GarbageTracker::report(uint32_t index, uint32_t thread, uint64_t address,
                            const Site* use) const {
  const Site& site = view_.launch.kernel.sites[index];
  const Kind kind = isOutside(address) ? Kind::OutOfBounds : Kind::UnwrittenRead;
  const std::lock_guard lock(view_.run.mutex);
  view_.run.reporter.report(kind, &site, nullptr, [&] {
    const std::string action = actionOf(site, false);
    std::vector events{view_.eventOf(action, site, thread)};
    if (use) events.push_back(view_.eventOf("use of the value", *use, thread));
    return view_.findingAt(
        address, kind == Kind::OutOfBounds ? action + " at" : "nothing has written", events);
  });
}

} // namespace heddle::check
