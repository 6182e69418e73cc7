#include "check/garbage.h"

#include <algorithm>

namespace heddle::check {

void GarbageTracker::start() {
  for (std::vector<Suspect>& suspects : suspects_) suspects.clear();
  stored_.clear();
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
      report({access.index, access.thread(lane), addressOf(lane)}, nullptr);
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

GarbageTracker::Origin GarbageTracker::originOf(const Origin& load) const {
  const auto found = stored_.find(load.address);
  return found != stored_.end() ? found->second : load;
}

void GarbageTracker::spreadLanes(const Access& access) {
  const uint32_t lanes = spreadingLanes_ & access.footprint.lanes;
  access.footprint.forEachWord(
      lanes, access.base, [&](unsigned lane, uint64_t word, uint32_t bytes) {
        access.shadow->states[word] &= ~bytes;
        stored_[access.base + word * wordBytes + std::countr_zero(bytes)] = spreading_[lane];
      });
}

void GarbageTracker::followSuspects(uint32_t warp, uint32_t site, uint32_t lanes) {
  const Site& use = view_.launch.kernel.sites[site];
  // Of a vector, other elements may be sound.
  const bool spreads = use.operation.op == ir::Op::Store &&
                       use.operation.space == ir::Space::Shared &&
                       use.bytes == bytesOf(use.operation.type);
  for (Suspect& suspect : suspects_[warp]) {
    const ValueFlow& flow = *suspect.flow;
    const bool isUsed = flow.sinks.contains(site);
    if (isUsed || flow.copies.contains(site))
      forEachBit(suspect.lanes & lanes, [&](uint32_t lane) {
        const Origin load{suspect.site, warp * warpSize + lane, suspect.addresses[lane]};
        if (isUsed && spreads && view_.isShared(load.address) && !isOutside(load.address)) {
          spreadingLanes_ |= 1U << lane;
          spreading_[lane] = originOf(load);
        } else if (isUsed || isOutside(load.address)) {
          report(load, &use);
        }
      });
    if (isUsed || (suspect.site == site && !flow.accumulates)) suspect.lanes &= ~lanes;
  }
  std::erase_if(suspects_[warp], [](const Suspect& suspect) { return suspect.lanes == 0; });
}

bool GarbageTracker::isOutside(uint64_t address) const {
  return view_.isShared(address) &&
         !view_.launch.sharedLayout->isInside(address % jit::windowBytes);
}

void GarbageTracker::report(const Origin& load, const Site* use) const {
  const Origin origin = originOf(load);
  const Site& site = view_.launch.kernel.sites[origin.site];
  const Kind kind = isOutside(origin.address) ? Kind::OutOfBounds : Kind::UnwrittenRead;
  const std::lock_guard lock(view_.run.mutex);
  view_.run.reporter.report(kind, &site, nullptr, [&] {
    const std::string action = actionOf(site, false);
    std::vector events{view_.eventOf(action, site, origin.thread)};
    if (use) events.push_back(view_.eventOf("use of the value", *use, load.thread));
    return view_.findingAt(
        origin.address, kind == Kind::OutOfBounds ? action + " at" : "nothing has written", events);
  });
}

} // namespace heddle::check
