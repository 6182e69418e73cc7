#include "device/launch.h"

#include "arch/occupancy.h"
#include "device/module.h"
#include "device/system.h"
#include "support/message.h"

#include <cstring>

namespace heddle::device {
namespace {

/// On the old boards the count is from Heddle's assembler, which the user may never have seen.
[[noreturn]] void refuseRegisters(const Function& function, const arch::Board& board,
                                  uint32_t threads) {
  if (board.chip.architecture < arch::lowestInNvcc)
    say("kernel {} uses {} registers a thread, and a block of {} threads on the {} leaves {}; "
        "build "
        "with -maxrregcount, or give the kernel __launch_bounds__",
        demangle(function.declaration().name), function.attributes().numRegs, threads, board.name,
        arch::maxRegistersPerThread(board.chip, threads, 1));
  refuse(cudaErrorLaunchOutOfResources);
}

const arch::Board& boardOf(const Launch& launch) {
  return launch.function->module().context().device().board();
}

void checkShape(const Launch& launch, const arch::Limits& limits) {
  constexpr cudaError_t invalid = cudaErrorInvalidConfiguration;
  for (unsigned axis = 0; axis < 3; axis++) {
    require(launch.grid[axis] >= 1 && launch.grid[axis] <= limits.grid[axis], invalid);
    require(launch.block[axis] >= 1 && launch.block[axis] <= limits.block[axis], invalid);
  }
  require(launch.block.volume() <= limits.threadsPerBlock, invalid);

  const ir::Declaration& declaration = launch.function->declaration();
  require(!declaration.maxThreads || launch.block.volume() <= declaration.maxThreads->volume());
  require(!declaration.requiredThreads || launch.block == *declaration.requiredThreads);
}

void checkCluster(const Launch& launch) {
  const std::optional<Dim3> cluster = clusterOf(launch);
  const Function& function = *launch.function;
  require(cluster || !function.declaration().needsCluster, cudaErrorInvalidClusterSize);
  if (!cluster || (cluster == Dim3{} && !function.requiredCluster())) return;
  function.checkCluster(*cluster);
  for (unsigned axis = 0; axis < 3; axis++)
    require(launch.grid[axis] % (*cluster)[axis] == 0, cudaErrorInvalidClusterSize);
}

/// Of a launch in clusters, for which an SM holds no more blocks than a portable cluster has.
uint32_t blocksPerSm(const Launch& launch) {
  const Function& function = *launch.function;
  const uint32_t portable = boardOf(launch).chip.limits.blocksPerCluster;
  require(portable != 0, cudaErrorNotSupported);
  const uint64_t threads = launch.block.volume();
  require(threads >= 1 && threads <= UINT32_MAX);
  if (launch.cluster && function.maxClusterBlocks() <= portable)
    function.checkCluster(*launch.cluster);
  return std::min(function.blocksPerSm(threads, launch.dynamicSharedBytes), portable);
}

} // namespace

std::optional<Dim3> clusterOf(const Launch& launch) {
  return launch.cluster ? launch.cluster : launch.function->requiredCluster();
}

uint32_t residentClusters(const Launch& launch) {
  const uint32_t perSm = blocksPerSm(launch);
  const std::optional<Dim3> cluster = clusterOf(launch);
  if (!cluster || cluster->volume() == 0 || cluster->volume() > launch.function->maxClusterBlocks())
    return 0;
  // A cluster stays within a GPC, whose SMs come in pairs and can hold the largest.
  const arch::Board& board = boardOf(launch);
  const uint32_t pairs = board.smCount / 2;
  const uint32_t gpcs = std::max(pairs / board.chip.limits.blocksPerCluster, 1U);
  uint32_t clusters = 0;
  for (uint32_t gpc = 0; gpc < gpcs; ++gpc)
    clusters += (pairs + gpc) / gpcs * 2 * perSm / cluster->volume();
  return clusters;
}

uint32_t largestCluster(const Launch& launch) {
  return blocksPerSm(launch) == 0 ? 0 : launch.function->maxClusterBlocks();
}

jit::Specialisation specialisationOf(const Launch& launch) {
  return jit::Specialisation::of(launch.grid, launch.block, clusterOf(launch));
}

void prepare(Launch& launch) {
  const Function& function = *launch.function;
  const arch::Board& board = boardOf(launch);
  Library& library = *function.module().library();
  checkShape(launch, board.chip.limits);
  require(launch.dynamicSharedBytes <= function.maxDynamicSharedBytes());
  checkCluster(launch);

  const auto threads = static_cast<uint32_t>(launch.block.volume());
  if (!library.registersFit(function.index(), threads)) refuseRegisters(function, board, threads);
  if (launch.isCooperative) {
    require(board.chip.features.cooperativeLaunch, cudaErrorNotSupported);
    const uint64_t resident =
        uint64_t{function.blocksPerSm(threads, launch.dynamicSharedBytes)} * board.smCount;
    require(launch.grid.volume() <= resident, cudaErrorCooperativeLaunchTooLarge);
  }
  launch.program = &library.compiled(function.index(), specialisationOf(launch));
}

std::vector<std::byte> packArguments(const Function& function, void* const* arguments) {
  std::vector<std::byte> bytes(function.parameterBytes());
  for (const ir::KernelParameter& parameter : function.declaration().kernelParameters) {
    require(arguments && *arguments);
    std::memcpy(bytes.data() + parameter.offset, *arguments++, parameter.bytes);
  }
  return bytes;
}

} // namespace heddle::device
