#include "timing/sm/banks.h"

#include <algorithm>
#include <utility>

namespace heddle::timing {
namespace {

constexpr unsigned mostBanks = 128;

/// Where addresses lie among the banks, for accesses that each span `width` bytes of them.
struct Layout {
  Layout(const arch::SharedMemory& shared, unsigned width)
      : widthBits(std::countr_zero(width)),
        rowBits(std::countr_zero(std::max(shared.banks * shared.bankBytes, width))),
        banks(std::min(shared.banks, 1U << (rowBits - widthBits))) {}

  unsigned bankOf(uint64_t address) const { return address >> widthBits & (banks - 1); }
  uint64_t rowOf(uint64_t address) const { return address >> rowBits; }

  unsigned widthBits, rowBits, banks;
};

/// Each pass reads one row of each bank, for all the lanes that want it.
unsigned multicastPasses(const LaneAddresses& access, uint32_t lanes, const Layout& layout,
                         bool isAtomic) {
  // For each bank, a lane for each of the rows wanted there.
  std::array<uint32_t, mostBanks> claimants;
  std::fill_n(claimants.begin(), layout.banks, 0);
  std::array<uint8_t, warpSize> depth;
  unsigned passes = 1;
  forEachBit(lanes, [&](unsigned lane) {
    uint32_t& others = claimants[layout.bankOf(access.of[lane])];
    const uint64_t row = layout.rowOf(access.of[lane]);
    for (uint32_t rest = isAtomic ? 0 : others; rest != 0; rest &= rest - 1)
      if (layout.rowOf(access.of[std::countr_zero(rest)]) == row) return;
    depth[lane] = others == 0 ? 1 : depth[std::bit_width(others) - 1] + 1;
    passes = std::max<unsigned>(passes, depth[lane]);
    others |= 1U << lane;
  });
  return passes;
}

/// Each pass broadcasts one word, and serves one lane in each other bank.
unsigned broadcastPasses(const LaneAddresses& access, uint32_t lanes, const Layout& layout,
                         bool isAtomic) {
  unsigned passes = 0;
  for (; lanes != 0; ++passes) {
    const uint64_t word = access.of[std::countr_zero(lanes)] / wordBytes;
    std::array<bool, mostBanks> isBusy{};
    forEachBit(lanes, [&](unsigned lane) {
      const bool wasBusy = std::exchange(isBusy[layout.bankOf(access.of[lane])], true);
      if (!wasBusy || (!isAtomic && access.of[lane] / wordBytes == word)) lanes &= ~(1U << lane);
    });
  }
  return passes;
}

bool readsInPairs(const LaneAddresses& access, unsigned distance) {
  for (uint32_t rest = access.lanes; rest != 0; rest &= rest - 1) {
    const unsigned lane = std::countr_zero(rest), partner = lane ^ distance;
    if ((access.lanes >> partner & 1) && access.of[partner] != access.of[lane]) return false;
  }
  return true;
}

} // namespace

uint32_t firstServed(const LaneAddresses& access) {
  constexpr unsigned together = 8;
  uint32_t served = 0, taken = 0; // For each quarter, a bit for each four banks.
  forEachBit(access.lanes, [&](unsigned lane) {
    const uint32_t bank =
        1U << (lane / together * together + access.of[lane] / access.bytes % together);
    served |= uint32_t{(taken & bank) == 0} << lane;
    taken |= bank;
  });
  return served;
}

Passes countPasses(const arch::Chip& chip, const LaneAddresses& access, bool isAtomic) {
  const arch::Banks& banks = chip.micro->banks;
  const unsigned width = std::max(access.bytes, wordBytes);
  Passes passes;
  if (!banks.multicasts) {
    // A wide access is a series of accesses to words, which all conflict alike.
    const Layout layout(chip.shared, wordBytes);
    forEachGroup(access.lanes, banks.lanes, [&](uint32_t lanes) {
      passes.taken += width / wordBytes * broadcastPasses(access, lanes, layout, isAtomic);
      passes.needed += width / wordBytes;
    });
    return passes;
  }
  const Layout layout(chip.shared, width);
  unsigned together = std::min(banks.lanes, 1U << (layout.rowBits - layout.widthBits));
  if (banks.mergesPairs && together < banks.lanes &&
      (readsInPairs(access, 1) || readsInPairs(access, 2)))
    together *= 2;
  forEachGroup(access.lanes, together, [&](uint32_t lanes) {
    passes.taken += multicastPasses(access, lanes, layout, isAtomic);
    ++passes.needed;
  });
  return passes;
}

} // namespace heddle::timing
