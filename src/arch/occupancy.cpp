#include "arch/occupancy.h"

#include "support/bits.h"
#include "support/dim3.h"

#include <algorithm>

namespace heddle::arch {
namespace {

uint64_t registersPerWarp(const Registers& file, uint32_t perThread) {
  return roundUp(uint64_t{perThread} * warpSize, file.allocationUnit);
}

uint64_t registersPerBlock(const Registers& file, uint32_t perThread, uint64_t warps) {
  if (!file.allocatedPerBlock) return registersPerWarp(file, perThread) * warps;
  return roundUp(roundUp(warps, file.warpGranularity) * warpSize * perThread, file.allocationUnit);
}

uint32_t blocksByRegisters(const Registers& file, uint32_t perThread, uint64_t warps) {
  if (perThread == 0) return Occupancy::unlimited;
  const uint64_t checked = registersPerBlock(file, perThread, roundUp(warps, file.warpGranularity));
  if (perThread > file.perThread || checked > file.perBlock) return 0;
  if (file.allocatedPerBlock) return file.perSm / checked;
  // The file is in equal partitions, and a warp's registers lie within one.
  const uint64_t perPartition =
      file.perSm / file.warpGranularity / registersPerWarp(file, perThread);
  return perPartition * file.warpGranularity / warps;
}

/// The smallest size of an SM's shared memory that is at least `bytes`.
uint64_t carveout(const SharedMemory& shared, uint64_t bytes) {
  const auto size = std::ranges::lower_bound(shared.carveouts, bytes);
  return size == shared.carveouts.end() ? shared.perSm : std::min(*size, shared.perSm);
}

uint32_t blocksBySharedMemory(const Chip& chip, const BlockDemand& demand, uint64_t allocated) {
  const SharedMemory& shared = chip.shared;
  if (demand.sharedBytes > shared.perBlockOptIn) return 0;
  if (allocated == 0) return Occupancy::unlimited;
  uint64_t size = carveout(shared, uint64_t{shared.perSm} * demand.carveoutPercent / 100);
  // A preference that leaves no room for one block is dropped, or from Volta on raised.
  if (size < allocated)
    size = chip.family == Family::Volta ? carveout(shared, allocated) : shared.perSm;
  return size / allocated;
}

} // namespace

std::string_view name(Resource resource) {
  constexpr std::array<std::string_view, resourceCount> names = {
      "warps", "registers", "shared memory", "blocks", "barriers"};
  return names[static_cast<size_t>(resource)];
}

Occupancy occupancy(const Chip& chip, const BlockDemand& demand) {
  Occupancy result;
  if (demand.threads == 0) return result;
  const uint64_t warps = ceilDiv(demand.threads, warpSize);
  result.registersPerBlock = registersPerBlock(chip.registers, demand.registersPerThread, warps);
  result.sharedBytesPerBlock =
      roundUp(demand.sharedBytes + chip.shared.reservedPerBlock, chip.shared.allocationUnit);

  const auto allow = [&](Resource resource, uint32_t blocks) {
    result.blocksAllowed[static_cast<size_t>(resource)] = blocks;
  };
  allow(Resource::Warps, demand.threads > chip.limits.threadsPerBlock ? 0 : chip.sm.warps / warps);
  allow(Resource::Registers, blocksByRegisters(chip.registers, demand.registersPerThread, warps));
  allow(Resource::SharedMemory, blocksBySharedMemory(chip, demand, result.sharedBytesPerBlock));
  allow(Resource::Blocks, chip.sm.blocks);
  allow(Resource::Barriers, chip.sm.barriers != 0 && demand.barriers != 0
                                ? chip.sm.barriers / demand.barriers
                                : Occupancy::unlimited);

  result.blocks = std::ranges::min(result.blocksAllowed);
  result.warps = result.blocks * warps;
  return result;
}

uint32_t maxThreadsPerBlock(const Chip& chip, uint32_t registersPerThread) {
  uint32_t warps = chip.limits.threadsPerBlock / warpSize;
  while (warps > 0 && blocksByRegisters(chip.registers, registersPerThread, warps) == 0) --warps;
  return warps * warpSize;
}

uint32_t maxRegistersPerThread(const Chip& chip, uint32_t threads, uint32_t blocks) {
  const uint64_t warps = ceilDiv(std::max(threads, 1U), warpSize);
  uint32_t registers = chip.registers.perThread;
  while (registers > 0 &&
         blocksByRegisters(chip.registers, registers, warps) < std::max(blocks, 1U))
    --registers;
  return registers;
}

} // namespace heddle::arch
