#pragma once

#include "jit/compile.h"
#include "jit/launch.h"
#include "timing/code/kernel.h"

namespace heddle::timing {

/// What the SMs that one host thread runs have counted for a launch.
struct alignas(hostLineBytes) Ledger {
  std::vector<record::InstructionCounters> instructions;
  std::array<record::Counts, record::kindCount> counts; ///< Of accesses, by where they went.
  record::TrafficCounts traffic;
  std::array<Tick, pipeCount> pipeTicks{};
  uint64_t dataPathCycles = 0, smActiveCycles = 0, endedBlocks = 0;
  /// Blocks and requests that began, less those that ended. Only the sum over ledgers has meaning.
  int64_t unfinished = 0;
  Cycle lastActivity = 0;
  std::function<bool(uint64_t address)> isOnHost; ///< Its own copy of the grid's.

  /// Adds to an access's own count, and to that of the `kind` that it turned out to be.
  void count(const Decoded& instruction, record::Kind kind, record::Count which, uint64_t amount) {
    instructions[instruction.index].counts[which] += amount;
    counts[static_cast<size_t>(kind)][which] += amount;
  }
  void noteActivity(Cycle cycle) { lastActivity = std::max(lastActivity, cycle); }
};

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
  uint32_t clusterBlocks = 0; ///< 0 if the launch has no clusters.
  int priority = 0;           ///< Lower goes first.
  uint32_t carveoutBytes = 0;
  uint64_t codeAddress = 0;
  uint64_t pipelineStart = 0, pipelineCycles = 0; ///< As in `record::Options`.

  record::Launch record;
  std::vector<record::InstructionCounters> counters;

  std::vector<Ledger> ledgers; ///< One for each host thread.
  uint64_t nextBlock = 0;
  Cycle windowStart = never, windowEnd = never;

  uint32_t warpsPerBlock() const { return (record.block.volume() + warpSize - 1) / warpSize; }
  bool hasBlocksLeft() const { return nextBlock < record.grid.volume(); }
  uint64_t endedBlocks() const {
    uint64_t blocks = 0;
    for (const Ledger& ledger : ledgers) blocks += ledger.endedBlocks;
    return blocks;
  }
  bool isOver() const {
    int64_t unfinished = 0;
    for (const Ledger& ledger : ledgers) unfinished += ledger.unfinished;
    return !hasBlocksLeft() && unfinished == 0;
  }
};

/// Thrown when a kernel cannot go on. The `Gpu` that ran it is of no more use.
struct Stop {
  Grid* grid = nullptr;
  jit::Fault fault;
  std::string details; ///< Lines to follow the fault's message.
};

} // namespace heddle::timing
