#include "check/access_checker.h"

#include "jit/runtime/context.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::check {
namespace {

using ir::Space;

constexpr uint8_t wholeWord = lowMask(wordBytes);
constexpr uint64_t widestAccess = 32;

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

/// A read whose value is not stored, as before an atomic that may not be needed.
bool isGlance(CheckedKernel& kernel, Actor read) {
  return kernel.sites[read.site].role == Site::Load && kernel.flowOf(read.site).sinks.empty();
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
  request.access = {block_,
                    order_.stamp(),
                    {.thread = request.warp * warpSize,
                     .strength = static_cast<uint32_t>(request.strength),
                     .site = std::min(request.call.operation.index, Actor::lastSite)}};
  for (uint32_t lanes = request.lanes; lanes != 0;) {
    select(request, std::countr_zero(lanes));
    if (!enter(request))
      lanes &= lanes - 1;
    else if (request.isWrite)
      lanes = sweep<true>(request, lanes);
    else
      lanes = sweep<false>(request, lanes);
  }
  if (request.garbageLanes != 0) suspect(request);
}

bool AccessChecker::isInWindow(uint64_t address) const {
  return address - (sharedWindow_ - 2 * jit::windowBytes) < 3 * jit::windowBytes;
}

uint64_t AccessChecker::genericAddress(const Request& request, unsigned lane) const {
  const uint64_t address =
      (request.call.sources[request.row][lane] + request.site.operation.offset) &
      lowMask(request.addressBits());
  if (request.space == Space::Shared) {
    // One that is far out stays inside the window, and as aligned as it was.
    return sharedWindow_ +
           std::min(address, jit::windowBytes - widestAccess + address % widestAccess);
  }
  const bool hasBase =
      request.addressBits() == 32 && !(request.space == Space::Generic && isInWindow(address));
  return hasBase ? addressBase_ + address : address;
}

void AccessChecker::select(Request& request, unsigned lane) const {
  request.address = genericAddress(request, lane);
  request.access.actor.thread = request.warp * warpSize + lane;
  request.access.actor.bytes = lowMask(std::min(request.bytes, wordBytes))
                               << request.address % wordBytes;
}

/// Finds the memory of the lane in hand. Returns false if there is none to sweep.
bool AccessChecker::enter(Request& request) {
  const uint64_t offset = request.address - sharedWindow_;
  request.region = nullptr;
  if ((request.address & (request.bytes - 1)) != 0)
    reportAddress(Kind::Misaligned, request);
  else if (offset >= jit::windowBytes)
    return !isInWindow(request.address) && enterRegion(request); // The executor checks the rest.
  else if (offset + request.bytes > sharedEnd_)
    reportAddress(Kind::OutOfBounds, request);
  else
    return true;
  return false;
}

Region* AccessChecker::enterRegion(Request& request) {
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

/// Records the accesses of `lanes`, from the one in hand, for as long as they stay in its memory.
/// Returns the lanes that are left. Nearly all the checker's time goes here, so it works on local
/// values and leaves whatever looks unusual to `inspect`.
template <bool isWrite>
uint32_t AccessChecker::sweep(Request& request, uint32_t lanes) {
  const Region* region = request.region;
  const Shadow& shadow = region ? request.region->shadow() : sharedShadow_;
  Access* const writes = shadow.writes;
  Reads* const reads = shadow.reads;
  uint8_t* const states = region && region->isAllWritten ? nullptr : shadow.states;
  const bool hasTransfers = region && !region->transfers.empty();

  const uint64_t* const sources = request.call.sources[request.row];
  const uint64_t base = region ? region->base() : sharedWindow_, bytes = request.bytes;
  const uint64_t addressMask = lowMask(request.addressBits());
  const uint64_t bias = request.address - base - sources[std::countr_zero(lanes)];
  const uint64_t first = region ? region->allocation.address - base : 0;
  const uint64_t room = (region ? region->allocation.bytes : sharedEnd_) - bytes;
  const uint64_t wordCount = ceilDiv(bytes, wordBytes), misalignment = base & (bytes - 1);
  const uint32_t lowBytes = lowMask(std::min<uint64_t>(bytes, wordBytes));

  const Horizon horizon = order_.horizon(request.warp, !region);
  const uint32_t block = block_, time = request.access.time;
  const Actor common{.thread = request.warp * warpSize,
                     .strength = request.access.actor.strength,
                     .site = request.access.actor.site};
  const bool isCoherent = common.isCoherent(), usesContents = !isWrite || common.isStrong();

  uint64_t previous = ~0ULL, beforeThat = ~0ULL;
  for (; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes);
    const uint64_t offset = (sources[lane] + bias) & addressMask;
    if (offset - first > room || ((offset + misalignment) & (bytes - 1)) != 0) break;
    // Only two readers are remembered.
    if (!isWrite && offset == previous && offset == beforeThat && request.garbageLanes == 0)
      continue;
    beforeThat = std::exchange(previous, offset);

    const uint32_t mask = lowBytes << offset % wordBytes;
    const Actor actor = common.with(lane, mask);
    bool isUsual = !hasTransfers, agrees = false;
    const uint64_t begin = offset / wordBytes, end = begin + wordCount;
    for (uint64_t word = begin; word != end; ++word) {
      const Access& write = writes[word];
      if (states && usesContents) isUsual &= (states[word] & mask) != 0;
      isUsual &= horizon.covers(write.block, write.time, write.actor, actor) ||
                 (isCoherent && write.actor.isCoherent());
      if constexpr (isWrite) {
        const auto& [read, second] = reads[word];
        isUsual &= (!states || (states[word] >> Shadow::outsideShift & mask) == 0) &&
                   horizon.covers(read.block, read.time, read.actor, actor) &&
                   (second.bytes == 0 || horizon.covers(read.block, read.time, second, actor));
      }
    }
    if (!isUsual) [[unlikely]]
      agrees = inspect(request, lane, shadow, begin, end);

    for (uint64_t word = begin; word != end; ++word) {
      if constexpr (isWrite) {
        Access& write = writes[word];
        // A fresh plain write is worth more, since it can race with the strong ones to come.
        if (!common.isStrong() || write.actor.isStrong() ||
            horizon.hasPassed(write.block, write.time) || write.block != block)
          write = {block, time, actor};
        if (agrees) write.actor.strength = static_cast<uint32_t>(Strength::Agreed);
        if (states) states[word] |= mask;
      } else {
        // Of two blocks' reads the earlier stays: a write to come is likely the later block's.
        auto& [read, second] = reads[word];
        if (horizon.hasPassed(read.block, read.time) ||
            (second.bytes == 0 && horizon.covers(read.block, read.time, read.actor, actor)))
          reads[word] = {{block, time, actor}, {}};
        else if (read.block == block && read.actor.thread != actor.thread)
          second = actor;
      }
    }
  }
  return lanes;
}

/// Takes a close look at one lane's access of these words. Returns whether it is a store that
/// would race if it changed anything.
bool AccessChecker::inspect(Request& request, unsigned lane, const Shadow& shadow, uint64_t begin,
                            uint64_t end) {
  select(request, lane);
  const Actor actor = request.access.actor;
  const Horizon horizon = order_.horizon(request.warp, !request.region);
  bool agrees = false;
  unsigned states = request.region && request.region->isAllWritten ? wholeWord : 0;
  for (uint64_t word = begin; word != end; ++word) {
    const auto& [read, second] = shadow.reads[word];
    const auto compareWith = [&](const Access& earlier, bool wasWrite) {
      if (!horizon.covers(earlier.block, earlier.time, earlier.actor, actor))
        agrees |= compare(request, earlier, wasWrite, word);
    };
    states |= shadow.states[word];
    compareWith(shadow.writes[word], true);
    if (!request.isWrite) continue;
    compareWith(read, false);
    compareWith({read.block, read.time, second}, false);
  }
  if (request.region) compareWithTransfers(request);
  if (request.isWrite && (states >> Shadow::outsideShift & actor.bytes) != 0)
    reportAddress(Kind::OutOfBounds, request);
  else if ((states & actor.bytes) == 0)
    request.garbageLanes |= 1U << lane;
  return agrees;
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
  if (request.isWrite ? !wasWrite && actor.isStrong() && isGlance(other.kernel, earlier.actor)
                      : earlier.actor.isStrong() && isGlance(launch_.kernel, actor))
    return false;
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
