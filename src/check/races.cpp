#include "check/races.h"

#include <fmt/core.h>

#include <cstring>

namespace heddle::check {
namespace {

/// One of the two accesses.
struct Side {
  Launch& launch;
  uint64_t block;
  Cell cell;
  bool isWrite;

  const Site& site() const { return launch.siteOf(cell); }
  bool is(Strength strength) const { return site().strength == strength; }
  uint32_t warp() const { return cell.thread() / warpSize; }
  Event event() const { return launch.eventOf(cell, block, isWrite); }
};

/// Making both sides volatile turns a flag into one, but does not order plain data.
bool passesVolatileData(const Side& reader, const Side& writer) {
  return &reader.launch == &writer.launch && reader.site().isData &&
         reader.site().isMerelyVolatile() && writer.site().isMerelyVolatile();
}

/// Whether two unordered accesses, of which one writes, make a race.
bool conflicts(const Side& one, const Side& other) {
  const bool isSameBlock = &one.launch == &other.launch && one.block == other.block;
  if (one.site().isStrong() && other.site().isStrong()) {
    if (one.is(Strength::Volatile) || other.is(Strength::Volatile))
      return passesVolatileData(one, other) || passesVolatileData(other, one);
    return !isSameBlock && (one.is(Strength::BlockAtomic) || other.is(Strength::BlockAtomic));
  }
  if (one.site().isStrong()) return conflicts(other, one);
  if (one.cell.is(Manner::Agreed) && !other.isWrite) return false;
  if (!other.site().isStrong()) return true;
  // A plain look before a compare-and-swap or the like is the usual way to write one.
  if (!one.isWrite) return other.is(Strength::Sum) ? one.site().isStored : one.site().isData;
  // So is code that makes its accesses volatile once a single warp is left.
  return !other.is(Strength::Volatile) || other.site().isData || !isSameBlock ||
         one.warp() != other.warp();
}

Release::Need needOf(const Side& now, const Side& earlier) {
  if (!earlier.isWrite) return Release::Nothing;
  if (earlier.block == now.block)
    return earlier.site().isStrong() ? Release::Nothing : Release::BlockFence;
  return earlier.site().isStrong() && !passesVolatileData(now, earlier) ? Release::Nothing
                                                                        : Release::GridFence;
}

/// Byte `index` of what a lane stores.
std::byte storedByte(const Access& access, unsigned lane, uint64_t index) {
  const unsigned size = bytesOf(access.site.operation.type);
  return static_cast<std::byte>(access.call->sources[access.site.valueRow + index / size][lane] >>
                                8 * (index % size));
}

bool storesSameValue(const Access& access, unsigned lane, uint64_t word, uint32_t bytes) {
  if (!access.call || access.site.valueRow == 0) return false;
  if (!(access.region && access.region->isAllWritten) && (access.shadow->states[word] & bytes) == 0)
    return false;

  // The store of an earlier lane of this same instruction has yet to reach memory.
  const Cell write = access.shadow->writes.at(word);
  const unsigned other = write.thread() % warpSize;
  const uint64_t* addresses = access.call->sources[0];
  const bool isPending =
      access.site.role == Site::Store && other < lane && (write.bits ^ access.cell.bits) < tick &&
      write.site() == access.index && write.thread() / warpSize == access.warp &&
      (access.call->mask >> other & 1) != 0 && addresses[other] == addresses[lane];
  const uint64_t start = access.footprint.address(lane) - access.base;
  const std::byte* memory =
      access.shared ? access.shared->contents.data() : device::pointerTo<std::byte>(access.base);
  bool isSame = true;
  forEachBit(bytes, [&](uint32_t byte) {
    const uint64_t offset = word * wordBytes + byte;
    isSame &= storedByte(access, lane, offset - start) ==
              (isPending ? storedByte(access, other, offset - start) : memory[offset]);
  });
  return isSame;
}

/// The kind of finding that two conflicting accesses make, unless they are ordered.
std::optional<Kind> judge(const BlockView& view, const Side& now, const Side& earlier) {
  if (&earlier.launch != &now.launch) {
    const LaunchPoint& origin = now.launch.origin;
    const bool isOrdered =
        now.launch.hasHeard ||
        (&earlier.launch == origin.parent.get() ? origin.follows(earlier.cell, earlier.block)
                                                : now.launch.clock.follows(earlier.launch.moment));
    return isOrdered ? std::nullopt : std::optional(Kind::StreamRace);
  }
  const bool isSameBlock = earlier.block == now.block;
  if (isSameBlock && earlier.cell.is(Manner::Async)) {
    if (view.order.hasLanded(earlier.cell, now.warp())) return std::nullopt;
    if (!now.isWrite)
      return view.order.hasLanded(earlier.cell, earlier.warp()) ? Kind::Race : Kind::UnawaitedCopy;
  }
  if (view.order.precedes(earlier.cell, earlier.block, needOf(now, earlier), now.cell.thread()))
    return std::nullopt;
  return Kind::Race;
}

const char* partiesOf(const Side& now, const Side& earlier) {
  if (&earlier.launch == now.launch.origin.parent.get()) return "a child grid and its parent";
  if (&earlier.launch != &now.launch) return "two streams";
  if (earlier.block != now.block) return "two blocks";
  return earlier.warp() != now.warp() ? "two warps" : "two lanes";
}

} // namespace

bool compare(const BlockView& view, const Access& access, unsigned lane, uint64_t word,
             uint32_t bytes, Cell earlierCell, bool wasWrite) {
  if ((earlierCell.bytes() & bytes) == 0) return false;
  const Timeline::Owner owner = view.run.timeline.ownerOf(earlierCell);
  if (!owner.launch) return false;
  const Side now{view.launch, view.order.block(), access.cell.with(lane, bytes), access.isWrite};
  const Side earlier{*owner.launch, owner.block, earlierCell, wasWrite};
  if (!conflicts(earlier, now)) return false;
  const std::optional<Kind> kind = judge(view, now, earlier);
  if (!kind) return false;
  if (access.isWrite && storesSameValue(access, lane, word, bytes)) return true;
  // What a copy stores is not known here, and may well be the same.
  if (access.isWrite && wasWrite && !access.site.isStrong() && access.site.valueRow == 0 &&
      !access.site.isOfMbarrier())
    return false;

  view.run.reporter.report(*kind, &access.site, &earlier.site(), [&] {
    return view.findingAt(access.base + word * wordBytes + std::countr_zero(bytes),
                          kind == Kind::UnawaitedCopy
                              ? "a read does not wait for the copy to"
                              : fmt::format("{} race for", partiesOf(now, earlier)),
                          {now.event(), earlier.event()});
  });
  return false;
}

void compareWithTransfers(const BlockView& view, const Access& access) {
  if (view.launch.hasHeard || access.site.strength == Strength::Volatile) return;
  const Footprint& footprint = access.footprint;
  for (const Transfer& transfer : access.region->transfers) {
    if (!transfer.span.overlaps({footprint.begin(), footprint.end()}) ||
        !(transfer.isWrite || access.isWrite) || view.launch.clock.follows(transfer.moment) ||
        (access.site.isStrong() && (view.launch.mayWait || !transfer.isWrite)))
      continue;
    forEachBit(footprint.lanes, [&](uint32_t lane) {
      const uint64_t address = footprint.address(lane);
      if (!transfer.span.overlaps({address, address + footprint.bytes})) return;
      view.run.reporter.report(Kind::StreamRace, &access.site, transfer.call.identity(), [&] {
        return access.region->findingAt(
            address, "two streams race for",
            {view.eventOf(actionOf(access.site, access.isWrite), access.site, access.thread(lane)),
             transfer.event()});
      });
    });
  }
}

namespace {

/// Holds a transfer, or an access by the host, against what the device has done to its bytes.
struct TransferComparison {
  Run& run;
  Region& region;
  const Transfer& transfer;
  const Clock& clock;
  Kind kind;
  const void* source;

  const uint64_t begin = transfer.span.begin - region.base(),
                 end = transfer.span.end - region.base();

  bool changes(Span span) const {
    span = {std::max(span.begin, transfer.span.begin), std::min(span.end, transfer.span.end)};
    return !source ||
           std::memcmp(static_cast<const std::byte*>(source) + (span.begin - transfer.span.begin),
                       device::pointerTo(span.begin), span.end - span.begin) != 0;
  }

  void report(uint64_t address, const void* identity, const Event& other) const {
    run.reporter.report(kind, identity, transfer.call.identity(), [&] {
      if (kind == Kind::HostRace)
        return region.findingAt(address, "the host does not wait for the device's use of",
                                {transfer.event(), other});
      return region.findingAt(address, "two streams race for", {other, transfer.event()});
    });
  }

  void reportOverlap(uint64_t address) const {
    run.reporter.report(Kind::BadCopy, transfer.call.identity(), nullptr, [&] {
      return region.findingAt(address, "the source and destination of a copy overlap at",
                              {transfer.event()});
    });
  }

  void withTransfers() const {
    for (const Transfer& earlier : region.transfers) {
      if (earlier.moment == transfer.moment && earlier.isWrite != transfer.isWrite &&
          earlier.span.overlaps(transfer.span))
        reportOverlap(std::max(earlier.span.begin, transfer.span.begin));
      if (!earlier.span.overlaps(transfer.span) || clock.follows(earlier.moment) ||
          earlier.isOfFlag || !(earlier.isWrite || transfer.isWrite) ||
          (earlier.isFill && transfer.isFill) || (earlier.isWrite && !changes(earlier.span)))
        continue;
      report(std::max(earlier.span.begin, transfer.span.begin), earlier.call.identity(),
             earlier.event());
    }
  }

  /// Whether it is how the host passes a flag to a kernel, or learns of one.
  bool isSignal(const Launch& launch, const Site& site) const {
    constexpr uint64_t widestFlags = 64;
    if (site.strength == Strength::Volatile) return true;
    return site.isStrong() && end - begin <= widestFlags && kind != Kind::HostRace &&
           (launch.hasFenced || launch.mayWait);
  }

  /// Returns whether it has found a race.
  bool withKernels(const Plane& plane, bool wereWrites) const {
    Time ordered = 0;
    for (uint64_t word = begin / wordBytes; word < ceilDiv(end, wordBytes); ++word) {
      const Cell cell = plane.at(word);
      if (cell.isBefore(tick) || cell.bits / tick == ordered ||
          (cell.bytes() & bytesWithin(word, begin, end)) == 0)
        continue;
      const auto [launch, block] = run.timeline.ownerOf(cell);
      if (!launch || clock.follows(launch->moment) || (launch->mayWait && launch->isRunning)) {
        ordered = cell.bits / tick;
      } else if (isSignal(*launch, launch->siteOf(cell))) {
        if (wereWrites && !transfer.isWrite) run.streams.tellHost(launch->clock);
      } else {
        report(region.base() + std::max(word * wordBytes, begin), &launch->siteOf(cell),
               launch->eventOf(cell, block, wereWrites));
        return true;
      }
    }
    return false;
  }
};

} // namespace

void compareWithDevice(Run& run, Region& region, const Transfer& transfer, const Clock& clock,
                       Kind kind, const void* source) {
  const TransferComparison comparison{run, region, transfer, clock, kind, source};
  comparison.withTransfers();
  if (region.isUsedBefore(clock) || comparison.withKernels(region.shadow().writes, true)) return;
  if (transfer.isWrite) comparison.withKernels(region.shadow().reads, false);
}

} // namespace heddle::check
