#include "check/access.h"

#include <fmt/core.h>

namespace heddle::check {

uint64_t BlockView::generic(ir::Space space, unsigned bits, uint64_t address) const {
  if (space == ir::Space::Shared && hasRanks())
    return sharedWindow + order.rank() * jit::windowBytes + address % jit::windowBytes;
  if (ir::isShared(space)) {
    // One that is far out stays inside the window, and as aligned as it was.
    constexpr uint64_t widestAccess = 32;
    const uint64_t end = jit::windowBytes * (hasRanks() ? ir::maxClusterBlocks : 1);
    return sharedWindow + std::min(address, end - widestAccess + address % widestAccess);
  }
  const bool hasBase = bits == 32 && (space != ir::Space::Generic ||
                                      jit::spaceAt(address, addressBits) == ir::Space::Global);
  return hasBase ? addressBase + address : address;
}

SharedMemory* BlockView::sharedAt(uint64_t address) {
  const uint64_t rank = (address - sharedWindow) / jit::windowBytes;
  if (!hasRanks()) return rank == 0 ? &shared : nullptr;
  return rank < cluster->members.size() ? cluster->members[rank].memory : nullptr;
}

void BlockView::reportVisit(uint32_t rank, const SharedMemory& memory) const {
  const SharedMemory::Visit& visit = memory.visits[rank];
  run.reporter.report(Kind::UseAfterFree, &launch.siteOf(visit.cell), nullptr, [&] {
    return findingAt(visit.address, "a block may end before another's use of",
                     {launch.eventOf(visit.cell, cluster->members[rank].block, visit.isWrite)});
  });
}

Finding BlockView::findingAt(uint64_t address, std::string_view lead,
                             std::vector<Event> events) const {
  std::string place = fmt::format("address {:#x}, which is near no allocation", address);
  if (isShared(address)) {
    const uint64_t rank = (address - sharedWindow) / jit::windowBytes;
    place = launch.sharedLayout->describe(address % jit::windowBytes);
    if (hasRanks() || rank != 0)
      place += fmt::format(" in the cluster's block of rank {}{}", rank,
                           rank < std::max(launch.clusterBlocks, 1U) ? "" : ", which it lacks");
  } else if (const Region* region = run.regions.near(address)) {
    return region->findingAt(address, lead, std::move(events));
  }
  return {.message = fmt::format("{} {}", lead, place), .events = std::move(events)};
}

} // namespace heddle::check
