#include "timing/sm/coalescer.h"

#include <utility>

namespace heddle::timing {
namespace {

constexpr unsigned halfWarp = warpSize / 2;

/// One transaction for each aligned segment of 2^`segmentBits` bytes that `lanes` touch.
void gather(const LaneAddresses& access, uint32_t lanes, unsigned segmentBits,
            std::vector<Transaction>& out) {
  using ByteMasks = std::array<uint32_t, sectorsPerLine>;
  std::array<uint64_t, warpSize> segments;
  std::array<ByteMasks, warpSize> touched;
  unsigned count = 0, at = 0;
  const auto bytes = static_cast<uint32_t>(lowMask(access.bytes));
  forEachBit(lanes, [&](unsigned lane) {
    const uint64_t address = access.of[lane], segment = address >> segmentBits;
    if (count == 0 || segments[at] != segment) {
      segments[count] = segment;
      for (at = 0; segments[at] != segment;) ++at;
      if (at == count) touched[count++] = {};
    }
    touched[at][address % lineBytes / sectorBytes] |= bytes << address % sectorBytes;
  });
  for (unsigned index = 0; index < count; ++index) {
    Transaction transaction{.line = (segments[index] << segmentBits) / lineBytes};
    for (unsigned sector = 0; sector < sectorsPerLine; ++sector) {
      const uint32_t mask = touched[index][sector];
      transaction.sectors |= (mask != 0) << sector;
      transaction.bytes += countLanes(mask);
      transaction.partial |= (mask != 0 && mask != ~0U) << sector;
    }
    out.push_back(transaction);
  }
}

/// The smallest of 32, 64 or 128 aligned bytes that holds these sectors.
Sectors enclose(Sectors sectors) {
  if (countOf(sectors) == 1) return sectors;
  return widen(sectors, 2 * sectorBytes);
}

void gatherSegments(const LaneAddresses& access, uint32_t lanes, std::vector<Transaction>& out) {
  const size_t first = out.size();
  gather(access, lanes, std::countr_zero(std::min(access.bytes * sectorBytes, lineBytes)), out);
  for (Transaction& transaction : std::span(out).subspan(first))
    transaction.sectors = enclose(transaction.sectors);
}

void gatherStrictly(const LaneAddresses& access, uint32_t lanes, std::vector<Transaction>& out) {
  const uint64_t extent = uint64_t{access.bytes} * halfWarp;
  const uint64_t start = access.of[std::countr_zero(lanes)] / extent * extent;
  bool isInOrder = access.bytes >= 4;
  forEachBit(lanes, [&](unsigned lane) {
    isInOrder &= access.of[lane] == start + uint64_t{lane % halfWarp} * access.bytes;
  });
  if (!isInOrder)
    return forEachBit(lanes, [&](unsigned lane) {
      gather(access, 1U << lane, std::countr_zero(sectorBytes), out);
    });
  for (uint64_t address = start; address < start + extent; address += lineBytes)
    out.push_back({address / lineBytes, widen(1 << address % lineBytes / sectorBytes,
                                              std::min<uint64_t>(extent, lineBytes))});
}

} // namespace

void coalesce(arch::Coalescing rule, const LaneAddresses& access, std::vector<Transaction>& out) {
  const auto gatherLines = [&](uint32_t lanes) {
    gather(access, lanes, std::countr_zero(lineBytes), out);
  };
  switch (rule) {
  case arch::Coalescing::Strict:
    return forEachGroup(access.lanes, halfWarp,
                        [&](uint32_t lanes) { gatherStrictly(access, lanes, out); });
  case arch::Coalescing::Segments:
    return forEachGroup(access.lanes, halfWarp,
                        [&](uint32_t lanes) { gatherSegments(access, lanes, out); });
  case arch::Coalescing::Lines:
    return forEachGroup(access.lanes, std::min(warpSize, lineBytes / access.bytes), gatherLines);
  case arch::Coalescing::Sectors: return gatherLines(access.lanes);
  }
}

void cover(uint64_t address, uint64_t bytes, std::vector<Transaction>& out) {
  while (bytes != 0) {
    const unsigned from = address % lineBytes, to = std::min<uint64_t>(lineBytes, from + bytes);
    const Sectors sectors = lowMask(ceilDiv(to, sectorBytes)) & ~lowMask(from / sectorBytes);
    const Sectors whole = lowMask(to / sectorBytes) & ~lowMask(ceilDiv(from, sectorBytes));
    out.push_back({.line = address / lineBytes,
                   .sectors = sectors,
                   .partial = Sectors(sectors & ~whole),
                   .bytes = uint8_t(to - from)});
    address += to - from;
    bytes -= to - from;
  }
}

unsigned countRounds(const LaneAddresses& access, std::span<Transaction> transactions) {
  std::array<uint64_t, warpSize> sorted;
  unsigned count = 0, collisions = 0;
  forEachBit(access.lanes, [&](unsigned lane) { sorted[count++] = access.of[lane]; });
  if (transactions.size() == count) return 0;
  std::sort(sorted.begin(), sorted.begin() + count);
  uint64_t sector = ~0ULL;
  unsigned deepest = 1; // In that sector.
  for (unsigned first = 0, end = 0; first < count; first = end) {
    while (end < count && sorted[end] == sorted[first]) ++end;
    if (end - first == 1) continue;
    collisions += end - first - 1;
    const auto holder =
        std::ranges::find(transactions, sorted[first] / lineBytes, &Transaction::line);
    if (std::exchange(sector, sorted[first] / sectorBytes) != sorted[first] / sectorBytes)
      deepest = 1;
    if (holder == transactions.end() || end - first <= deepest) continue;
    holder->rounds += end - first - std::exchange(deepest, end - first);
  }
  return collisions;
}

} // namespace heddle::timing
