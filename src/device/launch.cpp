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
  const Function& function = *launch.function;
  const auto required = function.requiredCluster();
  const Dim3 cluster = launch.cluster.value_or(required.value_or(Dim3{}));
  if (cluster == Dim3{} && !required) return;
  require(cluster.volume() >= 1 && cluster.volume() <= function.maxClusterBlocks() &&
              cluster == required.value_or(cluster),
          cudaErrorInvalidClusterSize);
  for (unsigned axis = 0; axis < 3; axis++)
    require(launch.grid[axis] % cluster[axis] == 0, cudaErrorInvalidClusterSize);
  if (cluster == Dim3{}) return;
  say("cannot run {}: clusters of more than one block are not supported",
      demangle(function.declaration().name));
  refuse(cudaErrorNotSupported);
}

} // namespace

void prepare(Launch& launch) {
  const Function& function = *launch.function;
  const arch::Board& board = function.module().context().device().board();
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
  launch.program =
      &library.compiled(function.index(), jit::Specialisation::of(launch.grid, launch.block));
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
