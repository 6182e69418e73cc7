#include "check/access_checker.h"

#include "check/races.h"
#include "check/sweep.h"

#include <algorithm>

namespace heddle::check {
namespace {

using ir::Space;

Manner mannerOf(const Site& site, bool isWrite) {
  if (site.isStrong())
    return site.strength == Strength::BlockAtomic || (site.isData && site.isMerelyVolatile())
               ? Manner::Plain
               : Manner::Coherent;
  const bool isCopy = site.role == Site::CopyIn || (site.barrierRow && !site.isOfMbarrier());
  return isWrite && isCopy ? Manner::Async : Manner::Plain;
}

Channels channelsOf(const Footprint& footprint) {
  Channels channels = 0;
  forEachBit(footprint.distinctReaders(),
             [&](uint32_t lane) { channels |= channelOf(footprint.address(lane)); });
  return channels;
}

} // namespace

Access AccessChecker::begin(uint32_t warp, uint32_t index, bool isWrite, Time time) const {
  const Site& site = view_.launch.kernel.sites[index];
  return {site, index, warp, isWrite,
          Cell::of(time, index % Cell::siteCount, mannerOf(site, isWrite), warp * warpSize)};
}

void AccessChecker::access(uint32_t warp, const jit::NativeCall& call) {
  const uint32_t index = call.operation.index, lanes = call.mask;
  const Site& site = view_.launch.kernel.sites[index];
  garbage_.begin(warp, site, call);
  if (site.releases) view_.fence(warp, site.operation.scope);
  Access access = begin(warp, index, site.role != Site::Load, view_.order.stamp());
  access.call = &call;
  const uint64_t offset = site.operation.offset;
  check(access, {call.sources[0], site.operation.space, site.addressBits, offset}, lanes);
  garbage_.answer(call);
}

void AccessChecker::copyIn(uint32_t warp, const jit::NativeCall& call) {
  const uint32_t index = call.operation.index, lanes = call.mask;
  const Site& site = view_.launch.kernel.sites[index];
  garbage_.begin(warp, site, call);
  view_.order.startCopy(warp);
  Access from = begin(warp, index, false, view_.order.stamp());
  const Addresses sources{call.sources[1], Space::Global, site.sourceAddressBits, 0};
  uint32_t whole = lanes;
  if (call.sources.size() > 2U + site.hasTags)
    forEachBit(lanes, [&](uint32_t lane) {
      const uint64_t bytes = call.sources[2][lane];
      if (bytes >= site.bytes) return;
      whole &= ~(1U << lane);
      checkRange(from, lane, view_.generic(Space::Global, sources.bits, sources.row[lane]), bytes);
    });

  // Garbage stays garbage in shared memory.
  Access to = begin(warp, index, true, view_.order.stamp());
  if (whole != 0) to.skippedLanes = check(from, sources, whole);
  check(to, {call.sources[0], Space::Shared, site.addressBits, 0}, lanes);
}

void AccessChecker::expect(uint32_t warp, const jit::NativeCall& call) {
  const uint32_t index = call.operation.index;
  const Site& site = view_.launch.kernel.sites[index];
  garbage_.begin(warp, site, call);
  if (site.barrierRow) view_.order.startCopy(warp);
  expected_ = {warp, index, view_.order.stamp()};
}

void AccessChecker::reach(const jit::NativeCall& call, Space space, uint64_t address,
                          uint64_t bytes, bool isWrite) {
  Access access = begin(expected_.warp, expected_.index, isWrite, expected_.time);
  access.call = &call;
  checkRange(access, call.lane, view_.generic(space, 64, address), bytes);
}

uint32_t AccessChecker::check(Access& access, const Addresses& addresses, uint32_t lanes) {
  Footprint& footprint = access.footprint;
  const uint64_t mask = lowMask(addresses.bits);
  const uint32_t bytes = access.site.bytes;
  footprint.measure(addresses.row, addresses.offset, mask, lanes, bytes);
  footprint.first = view_.generic(addresses.space, addresses.bits, footprint.first);
  if (addresses.space == Space::Const && footprint.isRegular && footprint.least == footprint.most) {
    // No kernel writes constants, so a second read of one can show nothing new.
    std::vector<Span>& seen = view_.launch.constantsRead;
    Span& last = seen[footprint.first / wordBytes % seen.size()];
    if (last.begin == footprint.begin() && last.end >= footprint.end()) return 0;
    if (checkWhole(access)) {
      last = {footprint.begin(), footprint.end()};
      return 0;
    }
  }
  if (footprint.isRegular && checkWhole(access)) return access.garbageLanes;

  uint32_t garbageLanes = 0;
  forEachBit(lanes, [&](uint32_t lane) {
    const uint64_t address = view_.generic(addresses.space, addresses.bits,
                                           (addresses.row[lane] + addresses.offset) & mask);
    footprint = Footprint::of(lane, address, bytes);
    if (address % bytes != 0)
      reportAddress(Kind::Misaligned, access);
    else if (checkWhole(access))
      garbageLanes |= access.garbageLanes;
    else
      reportAddress(Kind::OutOfBounds, access);
  });
  return garbageLanes;
}

void AccessChecker::checkRange(Access& access, unsigned lane, uint64_t address, uint64_t bytes) {
  for (const uint64_t end = address + bytes; address != end; address = access.footprint.end()) {
    // Whole words of one line, or a part of one word.
    const uint64_t left = std::min(end - address, lineBytes - address % lineBytes),
                   inWord = address % wordBytes;
    const uint64_t piece = inWord != 0 || left < wordBytes ? std::min(left, wordBytes - inWord)
                                                           : left - left % wordBytes;
    access.footprint = Footprint::of(lane, address, piece);
    if (!checkWhole(access)) return reportAddress(Kind::OutOfBounds, access);
  }
}

bool AccessChecker::checkWhole(Access& access) {
  access.garbageLanes = 0;
  const Space space = jit::spaceAt(access.footprint.begin(), view_.addressBits);
  // The executor holds the rest to their bounds.
  if (space == Space::Local || space == Space::Param)
    return jit::spaceAt(access.footprint.end() - 1, view_.addressBits) == space ||
           std::has_single_bit(access.footprint.lanes);
  if (!(space == Space::Global ? checkGlobal(access) : checkShared(access))) return false;
  if (access.garbageLanes != 0) garbage_.add(access);
  return true;
}

bool AccessChecker::checkShared(Access& access) {
  const Footprint& footprint = access.footprint;
  SharedMemory* memory = view_.sharedAt(footprint.begin());
  access.base = footprint.begin() / jit::windowBytes * jit::windowBytes;
  if (!memory || footprint.end() - access.base > view_.launch.sharedLayout->bytes()) return false;
  access.region = nullptr;
  access.shared = memory;
  access.shadow = &memory->shadow;
  if (memory != &view_.shared) visit(access);
  checkInside(access);
  garbage_.spread(access);
  return true;
}

bool AccessChecker::checkGlobal(Access& access) {
  Run& run = view_.run;
  Launch& launch = view_.launch;
  const Span span{access.footprint.begin(), access.footprint.end()};
  const std::lock_guard lock(run.mutex);
  if (std::exchange(launch.regionsVersion, run.regions.version()) != run.regions.version())
    std::ranges::fill(launch.haunts, Launch::Haunt{});
  auto& [region, hasTransfers] = launch.haunts[access.index];
  if (!region || !region->allocation.holds(span.begin, span.end - span.begin)) {
    region = run.regions.holding(span.begin, span.end - span.begin);
    if (!region) return false;
    region->noteUser(launch.moment);
    hasTransfers = !std::ranges::all_of(region->transfers, [&](const Transfer& transfer) {
      return launch.clock.follows(transfer.moment);
    });
    if (region->isHostMemory()) {
      run.guard.open();
      run.regions.lent.insert(region->allocation.address);
    }
  }
  access.region = region;
  access.shared = nullptr;
  access.shadow = &region->shadow();
  access.base = region->base();
  access.hasTransfers = hasTransfers;
  if (region->isHostMemory()) (access.isWrite ? region->written : region->read).include(span);
  checkInside(access);
  if (hasTransfers) compareWithTransfers(view_, access);
  return true;
}

void AccessChecker::checkInside(Access& access) {
  if (access.site.acquires) acquire(access);
  forEachBit(sweep(view_, access), [&](uint32_t lane) {
    const uint64_t address = access.footprint.address(lane);
    const bool isFreed = access.region && access.region->heap->isFreed(address);
    reportLane(isFreed ? Kind::UseAfterFree : Kind::OutOfBounds, access, lane);
  });
  if (access.isWrite && access.site.isStrong() && !access.site.barrierRow) release(access);
}

/// For an access to the shared memory of another block.
void AccessChecker::visit(const Access& access) const {
  if (access.site.isOfMbarrier()) return;
  const unsigned lane = std::countr_zero(access.footprint.lanes);
  access.shared->visits[view_.order.rank()] = {access.cell.with(lane, wholeWord),
                                               access.footprint.first, access.isWrite};
  if (access.shared->isGone) view_.reportVisit(view_.order.rank(), *access.shared);
}

void AccessChecker::acquire(const Access& access) {
  Launch& launch = view_.launch;
  const Footprint& footprint = access.footprint;
  if (footprint.first == launch.gridBarrier) return view_.order.settle(launch.settled);
  view_.order.acquire(access.warp, channelsOf(footprint));
  if (!access.region || launch.hasHeard) return;

  const bool mayBePolling = launch.mayWait || access.site.strength == Strength::Volatile;
  launch.hasHeard =
      (mayBePolling && access.hasTransfers) || (launch.mayWait && access.region->isHostMemory());
  if (!view_.run.hasRivals(launch)) return;
  forEachBit(footprint.distinctReaders(), [&](uint32_t lane) {
    const Cell write =
        access.shadow->writes.at((footprint.address(lane) - access.base) / wordBytes);
    if (write.isBefore(launch.settled)) return;
    const std::shared_ptr<Launch> writer = view_.run.timeline.ownerOf(write).launch;
    launch.hasHeard |=
        writer && !launch.clock.follows(writer->moment) && writer->siteOf(write).isStrong();
  });
}

void AccessChecker::release(const Access& access) {
  Launch& launch = view_.launch;
  if (access.footprint.first == launch.gridBarrier) {
    if (++launch.gridArrivals % launch.grid.volume() == 0)
      launch.settled = view_.run.timeline.end();
    return;
  }
  if (launch.kernel.acquires) {
    const Channels channels = channelsOf(access.footprint);
    view_.order.release(access.warp, channels, access.shared != &view_.shared);
    // The lanes of one atomic take turns, so some may read what others wrote.
    if (access.site.acquires && std::popcount(channels) < std::popcount(access.footprint.lanes))
      view_.order.acquire(access.warp, channels);
  }
  // The host may be polling it.
  if (access.region && access.region->isHostMemory() &&
      (launch.hasFenced || access.site.strength == Strength::Volatile ||
       access.site.operation.scope == ir::Scope::System)) {
    view_.run.streams.tellHost(launch.clock);
    view_.run.guard.reconsider();
  }
}

void AccessChecker::reportAddress(Kind kind, const Access& access) const {
  const std::lock_guard lock(view_.run.mutex);
  const uint64_t address = access.footprint.first;
  const Region* near = view_.run.regions.near(address);
  if (kind == Kind::OutOfBounds && near && near->release && near->allocation.holds(address, 1))
    kind = Kind::UseAfterFree;
  reportLane(kind, access, std::countr_zero(access.footprint.lanes));
}

void AccessChecker::reportLane(Kind kind, const Access& access, unsigned lane) const {
  view_.launch.hasBadAddress = true;
  view_.run.reporter.report(kind, &access.site, nullptr, [&] {
    std::string action = actionOf(access.site, access.isWrite);
    if (access.site.bytes == 0) action += " of " + byteCount(access.footprint.bytes);
    return view_.findingAt(access.footprint.address(lane), action + " at",
                           {view_.eventOf(action, access.site, access.thread(lane))});
  });
}

} // namespace heddle::check
