#include "check/access_checker.h"

#include "jit/runtime/context.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {
namespace {

using ir::Space;

constexpr uint8_t wholeWord = lowMask(wordBytes);

/// Whether two unordered accesses, of which one writes, make a race.
bool conflicts(Actor one, bool oneWrites, Actor other, bool otherWrites, bool isSameBlock) {
  if (one.isStrong() && other.isStrong())
    return !isSameBlock && (one.is(Strength::BlockAtomic) || other.is(Strength::BlockAtomic)) &&
           !one.is(Strength::Volatile) && !other.is(Strength::Volatile);
  if (one.isStrong()) return conflicts(other, otherWrites, one, oneWrites, isSameBlock);
  if (one.is(Strength::Agreed) && !otherWrites) return false;
  if (!other.isStrong()) return true;
  // A plain look before a compare-and-swap or the like is the usual way to write one.
  if (!oneWrites) return other.is(Strength::Sum);
  // So is code that makes its accesses volatile once a single warp is left.
  return !other.is(Strength::Volatile) || !isSameBlock ||
         one.thread / warpSize != other.thread / warpSize;
}

/// Byte `index` of what a lane stores.
std::byte storedByte(const Site& site, const jit::NativeCall& call, unsigned lane, uint64_t index) {
  const unsigned size = bytesOf(site.operation.type);
  return static_cast<std::byte>(call.sources[1 + index / size][lane] >> 8 * (index % size));
}

} // namespace

AccessChecker::AccessChecker(Run& run, Launch& launch, BlockOrder& order, const jit::Launch& view)
    : run_(run), launch_(launch), order_(order), addressBase_(view.addressBase),
      sharedWindow_(jit::windowOf(Space::Shared, launch.kernel.code.addressBits)),
      sharedEnd_(launch.kernel.code.dynamicSharedStart + view.dynamicSharedBytes),
      sharedVariables_(launch.kernel.sharedVariables), freshStates_(ceilDiv(sharedEnd_, wordBytes)),
      sharedShadow_(sharedEnd_), suspects_(ceilDiv(launch.block.volume(), warpSize)),
      lastRegions_(launch.kernel.sites.size()) {
  if (view.dynamicSharedBytes != 0 || sharedVariables_.empty())
    sharedVariables_.push_back(
        {"", launch.kernel.code.dynamicSharedStart, view.dynamicSharedBytes});
  std::vector<uint8_t> inside(freshStates_.size());
  for (const SharedVariable& variable : sharedVariables_)
    markWritten(inside.data(), variable.address, variable.address + variable.bytes);
  for (size_t word = 0; word < inside.size(); ++word)
    freshStates_[word] = word < launch.kernel.reservedSharedBytes / wordBytes
                             ? wholeWord
                             : (wholeWord & ~inside[word]) << Shadow::outsideShift;
}

void AccessChecker::start(uint32_t block, std::span<const std::byte> shared) {
  block_ = block;
  shared_ = shared;
  std::ranges::copy(freshStates_, sharedShadow_.states);
  for (std::vector<Suspect>& suspects : suspects_) suspects.clear();
}

void AccessChecker::access(uint32_t warp, const jit::NativeCall& call) {
  const Site& site = launch_.kernel.sites[call.operation.index];
  Request request{site, call, warp, site.role != Site::Load, site.operation.space};
  if (!suspects_[warp].empty()) followSuspects(request);
  const bool isStrong = site.strength != Strength::Plain;
  const bool mayBeGlobal = site.operation.space != Space::Shared;
  if (site.releases) order_.fence(warp, site.operation.scope != ir::Scope::Block);
  if (site.acquires) order_.acquire(warp, mayBeGlobal);
  check(request);
  if (isStrong && request.isWrite) order_.signal(warp, mayBeGlobal);
}

void AccessChecker::copy(uint32_t warp, const jit::NativeCall& call) {
  const Site& site = launch_.kernel.sites[call.operation.index];
  if (site.role == Site::CopyIn) {
    Request to{site, call, warp, true, Space::Shared},
        from{site, call, warp, false, Space::Global, 1};
    to.strength = Strength::Async;
    check(to);
    // A copy that reads fewer bytes than it writes is checked only at its destination.
    if (call.sources.size() > 2)
      forEachBit(from.lanes, [&](uint32_t lane) {
        if (call.sources[2][lane] != site.bytes) from.lanes &= ~(1U << lane);
      });
    return check(from);
  }

  const bool toShared = site.operation.space == Space::Shared;
  if (site.role == Site::BoxCopy) {
    if (toShared) return markWritten(sharedShadow_.states, 0, sharedEnd_);
    for (auto& [address, region] : run_.regions.all()) region.isAllWritten = true;
    return;
  }
  forEachBit(static_cast<uint32_t>(call.mask), [&](uint32_t lane) {
    const uint64_t to = call.sources[0][lane], bytes = call.sources[2][lane];
    if (toShared)
      markWritten(sharedShadow_.states, to, std::min(to + bytes, sharedEnd_));
    else if (Region* region = run_.regions.holding(to, bytes))
      region->markWritten(to, to + bytes);
  });
}

void AccessChecker::check(Request& request) {
  if (std::exchange(regionsVersion_, run_.regions.version()) != run_.regions.version())
    std::ranges::fill(lastRegions_, nullptr);
  request.access = {block_, order_.stamp(), {}};
  request.access.actor.strength = static_cast<uint32_t>(request.strength);
  request.access.actor.site = std::min(request.call.operation.index, Actor::lastSite);
  request.isWrite ? checkLanes<true>(request) : checkLanes<false>(request);
  if (request.garbageLanes != 0) suspect(request);
}

inline uint64_t AccessChecker::genericAddress(const Request& request, unsigned lane) const {
  const Site& site = request.site;
  const unsigned bits = request.row == 0 ? site.addressBits : site.sourceAddressBits;
  const uint64_t address =
      (request.call.sources[request.row][lane] + site.operation.offset) & lowMask(bits);
  if (request.space == Space::Shared)
    return sharedWindow_ + std::min(address, jit::windowBytes - 256 + address % 256);
  const bool isInWindow = request.space == Space::Generic &&
                          address - (sharedWindow_ - jit::windowBytes) < 3 * jit::windowBytes;
  return bits == 32 && !isInWindow ? addressBase_ + address : address;
}

template <bool isWrite>
void AccessChecker::checkLanes(Request& request) {
  const uint32_t bytes = request.bytes;
  const auto settledBlocks = static_cast<uint32_t>(launch_.firstUnsettledBlock);
  const Shadow* shadow = nullptr;
  uint64_t begin = 1, last = 0; // The addresses at which an access fits `request.region`.
  uint64_t previous = ~0ULL;
  unsigned repeats = 0;
  bool isGarbage = false;
  forEachBit(request.lanes, [&](uint32_t lane) {
    const uint64_t address = request.address = genericAddress(request, lane);
    repeats = address == std::exchange(previous, address) ? repeats + 1 : 0;
    if (!isWrite && repeats >= 2) { // No more readers would be remembered.
      request.garbageLanes |= uint32_t{isGarbage} << lane;
      return;
    }
    request.access.actor.thread = request.warp * warpSize + lane;
    isGarbage = false;
    if ((address & (bytes - 1)) != 0) return reportAddress(Kind::Misaligned, request);

    if (const uint64_t offset = address - sharedWindow_; offset < jit::windowBytes) {
      if (offset + bytes > sharedEnd_) return reportAddress(Kind::OutOfBounds, request);
      const uint8_t state = track<isWrite>(request, sharedShadow_, offset, UINT32_MAX);
      const bool isOutside = state >> Shadow::outsideShift != 0;
      if (isWrite && isOutside) return reportAddress(Kind::OutOfBounds, request);
      isGarbage = (state & wholeWord) == 0;
    } else {
      if (address < begin || address > last) {
        if (!enterRegion(request)) return;
        shadow = &request.region->shadow();
        begin = request.region->allocation.address;
        last = request.region->allocation.end() - bytes;
      }
      Region& region = *request.region;
      if (!region.transfers.empty()) compareWithTransfers(request);
      isGarbage = track<isWrite>(request, *shadow, address - region.base(), settledBlocks) == 0;
    }
    request.garbageLanes |= uint32_t{isGarbage} << lane;
  });
}

Region* AccessChecker::enterRegion(Request& request) {
  // The executor checks local memory and parameters.
  if (request.address - (sharedWindow_ - jit::windowBytes) < 3 * jit::windowBytes) return nullptr;
  Region*& region = lastRegions_[request.call.operation.index];
  if (!region || !region->allocation.holds(request.address, request.bytes)) {
    region = run_.regions.holding(request.address, request.bytes);
    if (!region) {
      const Region* near = run_.regions.near(request.address);
      const bool isFreed = near && near->release && near->allocation.holds(request.address, 1);
      reportAddress(isFreed ? Kind::UseAfterFree : Kind::OutOfBounds, request);
      return nullptr;
    }
    region->noteUser(launch_.moment);
    std::erase_if(region->transfers, [&](const Region::Transfer& transfer) {
      return run_.streams.precedes(transfer.moment, launch_.moment.stream);
    });
  }
  return request.region = region;
}

/// Records one lane's access, and returns the states that its bytes had, merged into one word's.
template <bool isWrite>
inline uint8_t AccessChecker::track(Request& request, const Shadow& shadow, uint64_t offset,
                                    uint32_t settledBlocks) {
  const uint8_t mask =
      request.bytes >= wordBytes ? wholeWord : lowMask(request.bytes) << offset % wordBytes;
  request.access.actor.bytes = mask;
  const Access now = request.access;
  const uint64_t lastBarrier = order_.lastBarrier();
  const auto isSettled = [&](const Access& earlier) {
    if (earlier.block != now.block) return earlier.block < settledBlocks;
    return (earlier.time < lastBarrier || earlier.actor.thread == now.actor.thread) &&
           !earlier.actor.is(Strength::Async);
  };
  const bool isAllWritten = &shadow != &sharedShadow_ && request.region->isAllWritten;
  uint8_t state = isAllWritten ? mask : 0;
  const uint64_t end = ceilDiv(offset + request.bytes, wordBytes);
  for (uint64_t word = offset / wordBytes; word < end; ++word) {
    Access& write = shadow.writes[word];
    Reads& reads = shadow.reads[word];
    if (!isAllWritten) state |= shadow.states[word] & (mask | mask << Shadow::outsideShift);
    bool agrees = !isSettled(write) &&
                  !(now.actor.is(Strength::Sum) && write.actor.is(Strength::Sum)) &&
                  compare(request, write, true, word);
    if constexpr (isWrite) {
      if (!isSettled(reads.first)) agrees |= compare(request, reads.first, false, word);
      if (const Access second{reads.first.block, reads.first.time, reads.second};
          second.actor.bytes != 0 && !isSettled(second))
        agrees |= compare(request, second, false, word);
      // A fresh plain write is worth more, since it can race with the strong ones to come.
      if (!now.actor.isStrong() || write.actor.isStrong() || write.block != now.block ||
          write.time < lastBarrier)
        write = now;
      if (agrees && !now.actor.isStrong())
        write.actor.strength = static_cast<uint32_t>(Strength::Agreed);
      if (!isAllWritten) shadow.states[word] |= mask;
    } else {
      recordRead(now, reads, settledBlocks);
    }
  }
  return state;
}

inline void AccessChecker::recordRead(const Access& now, Reads& reads,
                                      uint32_t settledBlocks) const {
  const Access& first = reads.first;
  if (first.block != now.block) {
    // Blocks mostly run in turn, so a later write is more likely to race with the earlier one.
    if (first.block < settledBlocks || precedes(first, false, now.actor.thread)) reads = {now, {}};
  } else if (first.time < order_.lastBarrier()) {
    reads = {now, {}};
  } else if (first.actor.thread == now.actor.thread) {
    if (reads.second.bytes == 0) reads.first = now;
  } else if (first.time != now.time && order_.precedes(first, false, now.actor.thread)) {
    reads = {now, {}};
  } else {
    reads.second = now.actor;
  }
}

bool AccessChecker::precedes(const Access& earlier, bool wasWrite, uint32_t thread) const {
  if (launch_.has(earlier.block)) return order_.precedes(earlier, wasWrite, thread);
  return order_.hasAcquired(thread / warpSize) ||
         !run_.concurrentLaunch(earlier.block, launch_.moment.stream);
}

/// Reports a race with an earlier access of the word. Returns true if there is none only because
/// the store in hand changes nothing.
bool AccessChecker::compare(const Request& request, const Access& earlier, bool wasWrite,
                            uint64_t word) {
  const Actor actor = request.access.actor;
  if ((earlier.actor.bytes & actor.bytes) == 0 || !run_.tracksRaces()) return false;
  const bool isInFlight =
      earlier.actor.is(Strength::Async) && !request.isWrite && !order_.hasLanded(earlier);
  if (!isInFlight &&
      (!conflicts(earlier.actor, wasWrite, actor, request.isWrite, earlier.block == block_) ||
       precedes(earlier, wasWrite, actor.thread)))
    return false;
  if (request.site.role == Site::Store && storesSameValue(request, word)) return true;
  // What an asynchronous copy stores is not known here, and may well be the same.
  if (actor.is(Strength::Async) && wasWrite) return false;

  const bool isOwn = launch_.has(earlier.block);
  const Launch& other =
      isOwn ? launch_ : *run_.concurrentLaunch(earlier.block, launch_.moment.stream);
  const Kind kind = isInFlight ? Kind::UnawaitedCopy : isOwn ? Kind::Race : Kind::StreamRace;
  run_.reporter.report(kind, &request.site, &other.siteOf(earlier), [&] {
    const char* parties = !isOwn                                            ? "streams"
                          : earlier.block != block_                         ? "blocks"
                          : earlier.actor.thread / warpSize != request.warp ? "warps"
                                                                            : "lanes";
    return findingAt(
        request.address,
        isInFlight ? "a read does not wait for the copy to"
                   : fmt::format("two {} race for", parties),
        {launch_.eventOf(request.access, request.isWrite), other.eventOf(earlier, wasWrite)});
  });
  return false;
}

bool AccessChecker::storesSameValue(const Request& request, uint64_t word) const {
  const bool isShared = request.address - sharedWindow_ < jit::windowBytes;
  const uint64_t base = isShared ? sharedWindow_ : request.region->base();
  const uint64_t first = std::max(request.address, base + word * wordBytes);
  const Access& write = (isShared ? sharedShadow_ : request.region->shadow()).writes[word];
  const uint8_t state = (isShared ? sharedShadow_ : request.region->shadow()).states[word];
  if ((isShared || !request.region->isAllWritten) && (state & request.access.actor.bytes) == 0)
    return false;

  // The store of an earlier lane of this same instruction has yet to reach memory.
  const unsigned lane = request.access.actor.thread % warpSize,
                 other = write.actor.thread % warpSize;
  const bool isPending = write.block == block_ && write.actor.site == request.access.actor.site &&
                         write.actor.thread / warpSize == request.warp && other < lane &&
                         (request.lanes >> other & 1) != 0 &&
                         genericAddress(request, other) == request.address;
  const std::byte* memory = isShared ? &shared_[first - base] : device::pointerTo<std::byte>(first);
  for (uint64_t index = 0; index < std::min(request.bytes, wordBytes); ++index) {
    const uint64_t position = first - request.address + index;
    if (storedByte(request.site, request.call, lane, position) !=
        (isPending ? storedByte(request.site, request.call, other, position) : memory[index]))
      return false;
  }
  return true;
}

void AccessChecker::compareWithTransfers(const Request& request) {
  if (request.access.actor.isStrong() || order_.hasAcquired(request.warp)) return;
  for (const Region::Transfer& transfer : request.region->transfers) {
    if (request.address >= transfer.end || request.address + request.bytes <= transfer.begin ||
        !(transfer.isWrite || request.isWrite) ||
        run_.streams.precedes(transfer.moment, launch_.moment.stream))
      continue;
    run_.reporter.report(Kind::StreamRace, &request.site, transfer.call.function, [&] {
      return findingAt(request.address, "two streams race for",
                       {launch_.eventOf(request.access, request.isWrite), transfer.event()});
    });
  }
}

void AccessChecker::suspect(Request& request) {
  const Site& site = request.site;
  const uint32_t index = request.call.operation.index;
  // An exchange needs no earlier value.
  if (site.role == Site::Update ? site.operation.modeAs<ir::AtomicOp>() == ir::AtomicOp::Exchange
                                : site.role != Site::Load)
    return;
  if (site.role == Site::Update || launch_.kernel.flowOf(index).mattersAtOnce)
    return forEachBit(request.garbageLanes, [&](uint32_t lane) {
      reportGarbage(index, request.warp * warpSize + lane, genericAddress(request, lane), nullptr);
    });
  if (launch_.kernel.flowOf(index).sinks.empty()) return;

  std::vector<Suspect>& suspects = suspects_[request.warp];
  const auto known = std::ranges::find(suspects, index, &Suspect::site);
  Suspect& suspect = known != suspects.end() ? *known : suspects.emplace_back(Suspect{index});
  suspect.lanes |= request.garbageLanes;
  forEachBit(request.garbageLanes,
             [&](uint32_t lane) { suspect.addresses[lane] = genericAddress(request, lane); });
}

void AccessChecker::followSuspects(const Request& request) {
  const uint32_t index = request.call.operation.index;
  for (Suspect& suspect : suspects_[request.warp]) {
    const ValueFlow& flow = launch_.kernel.flowOf(suspect.site);
    const bool isUsed = flow.sinks.contains(index);
    if (isUsed)
      forEachBit(suspect.lanes & request.lanes, [&](uint32_t lane) {
        reportGarbage(suspect.site, request.warp * warpSize + lane, suspect.addresses[lane],
                      &request.site);
      });
    if (isUsed || (suspect.site == index && !flow.accumulates)) suspect.lanes &= ~request.lanes;
  }
  std::erase_if(suspects_[request.warp], [](const Suspect& suspect) { return suspect.lanes == 0; });
}

void AccessChecker::reportGarbage(uint32_t index, uint32_t thread, uint64_t address,
                                  const Site* use) {
  const Site& site = launch_.kernel.sites[index];
  const uint64_t offset = address - sharedWindow_;
  const bool isOutside =
      offset < sharedEnd_ &&
      (freshStates_[offset / wordBytes] >> (Shadow::outsideShift + offset % wordBytes) & 1) != 0;
  run_.reporter.report(isOutside ? Kind::OutOfBounds : Kind::UnwrittenRead, &site, nullptr, [&] {
    std::vector events{launch_.eventOf(actionOf(site, false), site, block_, thread)};
    if (use) events.push_back(launch_.eventOf("use of the value", *use, block_, thread));
    return findingAt(address, isOutside ? actionOf(site, false) + " at" : "nothing has written",
                     events);
  });
}

void AccessChecker::reportAddress(Kind kind, const Request& request) {
  launch_.hasBadAddress = true;
  run_.reporter.report(kind, &request.site, nullptr, [&] {
    return findingAt(request.address, actionOf(request.site, request.isWrite) + " at",
                     {launch_.eventOf(request.access, request.isWrite)});
  });
}

Finding AccessChecker::findingAt(uint64_t address, std::string_view lead,
                                 std::vector<Event> events) const {
  Finding finding{.events = std::move(events)};
  std::string place = fmt::format("address {:#x}, which is near no allocation", address);
  if (address - sharedWindow_ < jit::windowBytes) {
    place = describeShared(address - sharedWindow_);
  } else if (const Region* region = run_.regions.near(address)) {
    place = region->describe(address);
    region->addHistory(finding);
  }
  finding.message = fmt::format("{} {}", lead, place);
  return finding;
}

std::string AccessChecker::describeShared(uint64_t offset) const {
  if (offset >= jit::windowBytes / 2) return "an address far outside shared memory";
  const SharedVariable& nearest =
      *std::ranges::min_element(sharedVariables_, {}, [&](const SharedVariable& variable) {
        return offset < variable.address
                   ? variable.address - offset
                   : offset - std::min<uint64_t>(offset, variable.address + variable.bytes);
      });
  const std::string whole =
      nearest.name.empty() ? "the dynamic shared memory" : "the shared variable " + nearest.name;
  return describeOffset(static_cast<int64_t>(offset - nearest.address), nearest.bytes,
                        fmt::format("{} of {}", whole, byteCount(nearest.bytes)));
}

} // namespace heddle::check
