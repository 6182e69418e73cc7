#include "check/garbage.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {
namespace {

using ir::Op;

/// The results of a load that lie wholly in its garbage words, as a mask.
uint32_t garbageElements(const Access& access) {
  if (access.site.role != Site::Load) return lowMask(tagBits);
  const unsigned bytes = bytesOf(access.site.operation.type);
  uint32_t elements = 0;
  for (unsigned index = 0; index < access.site.bytes / bytes; ++index) {
    const uint64_t words = lowMask(ceilDiv(bytes, wordBytes)) << index * bytes / wordBytes;
    elements |= uint32_t{(words & ~uint64_t{access.garbageWords}) == 0} << index;
  }
  return elements;
}

/// Padding lies beside written bytes. Unless the code loads those too, it must also be short, and
/// be copied by the byte or come again close by.
bool mayBePadding(const Access& access, uint64_t address) {
  constexpr uint64_t reach = 64, longestHole = 7;
  const uint64_t size = access.region ? access.region->allocation.end() - access.base
                                      : access.shadow->words() * wordBytes;
  const uint64_t own = address - access.base;
  const uint64_t begin = own - std::min(own, reach), end = std::min(own + reach, size);
  const uint8_t* states = access.shadow->states;
  if (std::none_of(states + begin / wordBytes, states + ceilDiv(end, wordBytes),
                   [](uint8_t state) { return (state & Shadow::written) != 0; }))
    return false;
  if (access.site.hasNeighbour) return true;

  const auto isWritten = [&](uint64_t at) {
    return (states[at / wordBytes] >> at % wordBytes & 1) != 0;
  };
  uint64_t first = own, last = own;
  while (first > begin && !isWritten(first - 1)) --first;
  while (last < end && !isWritten(last)) ++last;
  if (last - first > longestHole) return false;
  for (uint64_t at = begin; at < end; ++at)
    if ((at < first || at >= last) && !isWritten(at)) return true;
  return access.site.bytes == 1;
}

unsigned sourceLane(ir::ShuffleMode mode, int lane, int amount, int clamp) {
  constexpr int lastLane = warpSize - 1;
  amount &= lastLane;
  const int segment = clamp >> 8 & lastLane, first = lane & segment;
  const int limit = first | (clamp & lastLane & ~segment);
  if (mode == ir::ShuffleMode::Up) return lane - amount >= limit ? lane - amount : lane;
  const int source = mode == ir::ShuffleMode::Down        ? lane + amount
                     : mode == ir::ShuffleMode::Butterfly ? lane ^ amount
                                                          : first | (amount & ~segment);
  return source <= limit ? source : lane;
}

} // namespace

void GarbageTracker::start() {
  for (std::vector<Suspect>& suspects : suspects_) suspects.clear();
  stored_.clear();
}

void GarbageTracker::add(const Access& access) {
  const Site& site = access.site;
  // An exchange needs no earlier value.
  const bool isUsed =
      site.isOfMbarrier() || (site.operation.op == Op::Atomic &&
                              site.operation.modeAs<ir::AtomicOp>() != ir::AtomicOp::Exchange);
  if (!isUsed && (access.isWrite || info(site.operation.op).family == ir::Family::Async)) return;

  const uint32_t elements = garbageElements(access);
  const uint64_t offset = uint64_t{wordBytes} * std::countr_zero(access.garbageWords);
  forEachBit(elements != 0 ? access.garbageLanes : 0, [&](uint32_t lane) {
    const uint64_t address = access.footprint.address(lane) + offset;
    Origin origin{&site, address, access.thread(lane)};
    if (const auto stored = stored_.find(address); stored != stored_.end()) origin = stored->second;
    if (isUsed) return report(origin, std::nullopt);
    origin.mayBePadding |=
        site.role == Site::Load && !isOutside(origin.address) && mayBePadding(access, address);
    tag(access.warp, site, lane, origin, elements);
  });
}

void GarbageTracker::tag(uint32_t warp, const Site& site, unsigned lane, const Origin& origin,
                         uint32_t elements) {
  std::vector<Suspect>& suspects = suspects_[warp];
  const size_t index = std::ranges::find(suspects, &site, &Suspect::site) - suspects.begin();
  const size_t number = (index + 1) * warpSize + lane;
  if (number >= steersAccess) return;
  if (index == suspects.size()) suspects.push_back({&site, {}});
  suspects[index].origins[lane] = origin;
  answeredLanes_ |= 1U << lane;
  answers_[lane] = number | elements << tagBits;
}

void GarbageTracker::answer(const jit::NativeCall& call) const {
  if (call.results.empty()) return;
  std::fill_n(call.results[0], warpSize, 0);
  forEachBit(answeredLanes_, [&](uint32_t lane) { call.results[0][lane] = answers_[lane]; });
}

void GarbageTracker::shuffle(uint32_t warp, const jit::NativeCall& call) {
  const ProbedKernel& kernel = view_.launch.kernel;
  const Site& site = kernel.sites[call.operation.index];
  const auto mode = site.operation.modeAs<ir::ShuffleMode>();
  const bool mayLackLanes = call.mask != lowMask(warpSize) && kernel.hasExactMasks;
  answeredLanes_ = 0;
  if (!call.results.empty() && (mayLackLanes || !suspects_[warp].empty()))
    forEachBit(call.mask, [&](uint32_t lane) {
      const unsigned source =
          sourceLane(mode, static_cast<int>(lane), static_cast<int>(call.sources[2][lane]),
                     static_cast<int>(call.sources[3][lane]));
      if ((call.mask >> source & 1) != 0) {
        answeredLanes_ |= 1U << lane;
        answers_[lane] = call.sources[1][source];
        return;
      }
      // A sum over the lanes of a ballot is commonly left to read zeros from the others.
      const bool isNamed = (call.sources[0][lane] >> source & 1) != 0;
      if (mayLackLanes && (isNamed || mode != ir::ShuffleMode::Down))
        tag(warp, site, lane, {&site, source, warp * warpSize + lane}, 0);
    });
  answer(call);
}

void GarbageTracker::use(uint32_t warp, const Site& site, const jit::NativeCall& call) {
  const uint64_t* tags = call.sources.back();
  forEachBit(call.mask, [&](uint32_t lane) {
    if (tags[lane] == 0) return;
    const uint64_t number = tags[lane] % steersAccess;
    Origin origin = suspects_[warp][number / warpSize - 1].origins[number % warpSize];
    if (site.valueRow != 0 && tags[lane] < steersAccess) {
      origin.mayBePadding &= site.storesCopy;
      if (site.role == Site::Store &&
          view_.isShared(view_.generic(site.operation.space, site.addressBits,
                                       call.sources[0][lane] + site.operation.offset))) {
        spreadingLanes_ |= 1U << lane;
        spreading_[lane] = origin;
        return;
      }
      if (origin.mayBePadding) return;
    }
    report(origin, std::pair(&site, warp * warpSize + lane));
  });
}

void GarbageTracker::spreadLanes(const Access& access) {
  const uint32_t lanes = spreadingLanes_ & access.footprint.lanes;
  access.footprint.forEachWord(
      lanes, access.base, [&](unsigned lane, uint64_t word, uint32_t bytes) {
        access.shadow->states[word] &= ~bytes;
        stored_[access.base + word * wordBytes + std::countr_zero(bytes)] = spreading_[lane];
      });
}

bool GarbageTracker::isOutside(uint64_t address) const {
  return view_.isShared(address) &&
         !view_.launch.sharedLayout->isInside(address % jit::windowBytes);
}

void GarbageTracker::report(const Origin& origin,
                            std::optional<std::pair<const Site*, uint32_t>> use) const {
  const Site& site = *origin.site;
  const bool isOfShuffle = site.operation.op == Op::Shuffle;
  if (isOfShuffle && warpCalls_.hasMetAcrossPaths(origin.thread / warpSize)) return;
  const Kind kind = isOfShuffle                 ? Kind::WrongMask
                    : isOutside(origin.address) ? Kind::OutOfBounds
                                                : Kind::UnwrittenRead;
  const std::lock_guard lock(view_.run.mutex);
  view_.run.reporter.report(kind, &site, nullptr, [&] {
    const std::string action = isOfShuffle ? "shfl" : actionOf(site, false);
    std::vector events{view_.eventOf(action, site, origin.thread)};
    if (use) events.push_back(view_.eventOf("use of the value", *use->first, use->second));
    if (isOfShuffle)
      return Finding{
          .message = fmt::format("a shuffle reads lane {}, which takes no part", origin.address),
          .events = events};
    return view_.findingAt(
        origin.address, kind == Kind::OutOfBounds ? action + " at" : "nothing has written", events);
  });
}

} // namespace heddle::check
