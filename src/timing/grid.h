#pragma once

#include "jit/compile.h"
#include "jit/launch.h"
#include "timing/code/kernel.h"

namespace heddle::timing {

/// One launch, as the model runs it. Its maker fills in the first group and `record`'s description.
struct Grid {
  const Kernel* kernel = nullptr;
  std::shared_ptr<const jit::Program> program; ///< Made from `Kernel::probed`.
  jit::Launch launch;
  std::vector<uint64_t> symbols; ///< What `launch.symbols` points to.
  /// The device's own memory. The model counts addresses from its start, so runs repeat.
  uint64_t memoryBase = 0, memoryBytes = 0;
  /// Whether an address there is really the host's, as pinned memory is.
  std::function<bool(uint64_t address)> isOnHost;
  int priority = 0; ///< Lower goes first.
  uint32_t carveoutBytes = 0;
  uint64_t codeAddress = 0;
  uint64_t pipelineStart = 0, pipelineCycles = 0; ///< As in `record::Options`.

  record::Launch record;
  std::vector<record::InstructionCounters> counters;

  uint64_t nextBlock = 0, residentBlocks = 0, requests = 0;
  record::Tally<arch::Unit, arch::unitCount> unitTicks;
  Cycle lastActivity = 0;
  Cycle windowStart = never, windowEnd = never;

  uint32_t warpsPerBlock() const { return (record.block.volume() + warpSize - 1) / warpSize; }
  bool hasBlocksLeft() const { return nextBlock < record.grid.volume(); }
  bool isOver() const { return !hasBlocksLeft() && residentBlocks == 0 && requests == 0; }
};

/// Thrown when a kernel cannot go on. The `Gpu` that ran it is of no more use.
struct Stop {
  Grid* grid = nullptr;
  jit::Fault fault;
  std::string details; ///< Lines to follow the fault's message.
};

} // namespace heddle::timing
