#include "timing/gpu.h"

#include "timing/crew.h"
#include "timing/distributor.h"

#include <fmt/core.h>

#include <ranges>

namespace heddle::timing {
namespace {

/// SMs run on their own for this long at most.
constexpr Cycle longestQuantum = 128;
/// Waking other host threads is worth it for a quantum with this many issues.
constexpr uint64_t issuesWorthSharing = 300;
constexpr size_t tasksPerThread = 8;

/// Sums what was counted on each host thread, and for each instruction.
void total(Grid& grid) {
  using record::Count;
  record::Launch& launch = grid.record;
  std::array<Tick, arch::unitCount> unitTicks{};
  grid.counters.resize(grid.kernel->instructions.size());
  for (const Ledger& ledger : grid.ledgers) {
    for (size_t at = 0; at < ledger.instructions.size(); ++at)
      grid.counters[at] += ledger.instructions[at];
    for (size_t kind = 0; kind < record::kindCount; ++kind)
      launch.counts[kind] += ledger.counts[kind];
    for (size_t pipe = 0; pipe < pipeCount; ++pipe)
      if (const auto unit = unitOf(static_cast<Pipe>(pipe)))
        unitTicks[static_cast<size_t>(*unit)] += ledger.pipeTicks[pipe];
    launch.traffic += ledger.traffic;
    launch.dataPathCycles += ledger.dataPathCycles;
    launch.smActiveCycles += ledger.smActiveCycles;
  }
  for (const Decoded& instruction : grid.kernel->instructions) {
    const record::InstructionCounters& counters = grid.counters[instruction.index];
    launch.states += counters.states;
    for (const Count count : {Count::Executed, Count::Threads, Count::ThreadsOn, Count::Divergent})
      launch.counts[static_cast<size_t>(instruction.kind)][count] += counters.counts[count];
  }
  std::ranges::transform(unitTicks, launch.unitCycles.values.begin(), cycleOf);
}

} // namespace

// In each quantum the SMs and the memory system run side by side, while global memory stands
// still. Then the SMs that have something to write to it go on, one at a time and in order.
struct Gpu::State {
  State(const arch::Board& board, record::Ideals ideals, uint32_t threads)
      : uncore(board, ideals), distributor(board, sms),
        crew(std::min(threads, board.smCount + 1),
             [this](size_t task, uint32_t member) { perform(task, member); }) {
    for (uint32_t number = 0; number < board.smCount; ++number) sms.emplace_back(uncore, number);
  }

  void runQuantum();
  void perform(size_t task, uint32_t member);
  void finish(Grid& grid) const;

  Uncore uncore;
  std::deque<Sm> sms;
  Distributor distributor;
  Cycle smsWakeAt = never;

  Cycle now = 0, until = 0;
  std::vector<Sm*> awake;
  size_t smTasks = 0;
  uint64_t lastIssues = 0;
  Crew crew;
};

/// The last task is the memory system.
void Gpu::State::perform(size_t task, uint32_t member) {
  if (task == smTasks) return uncore.memory.run(now, until);
  for (size_t at = task * awake.size() / smTasks; at < (task + 1) * awake.size() / smTasks; ++at)
    awake[at]->runAlongside(until, member);
}

void Gpu::State::runQuantum() {
  awake.clear();
  for (Sm& sm : sms)
    if (sm.wakeAt() < until) awake.push_back(&sm);
  const bool wantsHelp = crew.size() > 1 && lastIssues >= issuesWorthSharing;
  smTasks = wantsHelp ? std::min(awake.size(), crew.size() * tasksPerThread) : 1;
  // The blocks of a cluster reach into each other's SMs.
  if (std::ranges::any_of(distributor.grids(), &Grid::clusterBlocks)) smTasks = 0;
  crew.begin(smTasks + 1, wantsHelp);
  crew.finish(smTasks);
  lastIssues = 0;
  try {
    for (Sm* sm : awake) lastIssues += sm->runAlone(until);
  } catch (const Stop&) {
    crew.finish(smTasks + 1);
    throw;
  }
  crew.finish(smTasks + 1);
  uncore.memory.exchange();
  smsWakeAt = never;
  for (const Sm& sm : sms) smsWakeAt = std::min(smsWakeAt, sm.wakeAt());
}

void Gpu::State::finish(Grid& grid) const {
  const Cycle last = std::ranges::max(grid.ledgers | std::views::transform(&Ledger::lastActivity));
  grid.record.end = std::max(until, last + uncore.board.chip.micro->dispatch.endClocks);
  const std::vector<uint64_t> bytes = uncore.memory.channelBytes();
  for (size_t channel = 0; channel < bytes.size(); ++channel)
    grid.record.channelBytes[channel] = bytes[channel] - grid.record.channelBytes[channel];
  total(grid);
}

Gpu::Gpu(const arch::Board& board, record::Ideals ideals, uint32_t threads)
    : state_(std::make_unique<State>(board, ideals, threads)) {}

Gpu::~Gpu() = default;

void Gpu::start(Grid& grid, Cycle now, bool flushes) {
  State& state = *state_;
  Uncore& uncore = state.uncore;
  const arch::Microarchitecture& micro = *uncore.board.chip.micro;
  if (state.distributor.grids().empty()) {
    uncore.constants.clear(!flushes); // The host may have written them.
    grid.record.wasFlushed = flushes;
    if (flushes) {
      uncore.memory.flush();
      uncore.instructions.clear(false);
    }
  }
  const size_t instructions = grid.kernel->instructions.size();
  uncore.constants.preload(0, grid.launch.parameters.size(), 1);
  // The code is fetched into the shared caches as the first warps start, so its first line is late.
  const uint64_t codeBytes =
      std::min<uint64_t>(instructions * micro.pipeline.instructionBytes, micro.dispatch.codeBytes);
  const uint64_t late = std::min<uint64_t>(codeBytes, 1U << uncore.instructions.lineBits());
  uncore.instructions.preload(grid.codeAddress, late, micro.instructionCaches.size() - 1);
  uncore.instructions.preload(grid.codeAddress + late, codeBytes - late, 1);
  grid.record.start = now;
  grid.record.channelBytes = uncore.memory.channelBytes();
  grid.ledgers.resize(state.crew.size());
  for (Ledger& ledger : grid.ledgers) {
    ledger.instructions.resize(instructions);
    ledger.isOnHost = grid.isOnHost;
  }
  state.distributor.add(grid);
}

void Gpu::noteWritten(uint64_t address, uint64_t bytes) {
  state_->uncore.memory.preload(address, bytes);
}

Cycle Gpu::nextEvent() const {
  return std::min(
      {state_->distributor.nextEvent(), state_->smsWakeAt, state_->uncore.memory.nextEvent()});
}

Cycle Gpu::quantum() const { return std::min(longestQuantum, state_->uncore.memory.lookahead()); }

std::vector<Grid*> Gpu::run(Cycle now, Cycle until) {
  State& state = *state_;
  state.now = now;
  state.until = until;
  state.distributor.run(now, until);
  state.runQuantum();
  if (state.uncore.hasNewRoom.exchange(false)) state.distributor.retryAt(until);
  std::vector<Grid*> ended = state.distributor.takeEnded();
  for (Grid* grid : ended) state.finish(*grid);
  return ended;
}

bool Gpu::onlyPolls() const {
  return state_->distributor.nextEvent() == never &&
         std::ranges::any_of(state_->sms, [](const Sm& sm) { return !sm.blocks().empty(); }) &&
         std::ranges::all_of(state_->sms, [](const Sm& sm) {
           return std::ranges::all_of(sm.blocks(), &Block::onlyPolls);
         });
}

Stop Gpu::describeDeadlock() const {
  constexpr size_t mostBlocks = 8;
  std::vector<const Block*> blocks;
  for (const Sm& sm : state_->sms)
    blocks.insert(blocks.end(), sm.blocks().begin(), sm.blocks().end());
  Stop stop =
      blocks.front()->describeDeadlock("deadlock: every warp waits, and none can end the wait");
  for (size_t at = 1; at < std::min(blocks.size(), mostBlocks); ++at)
    stop.details += blocks[at]->describeWarps();
  if (blocks.size() > mostBlocks)
    stop.details += fmt::format("\n  and those of {} more blocks", blocks.size() - mostBlocks);
  if (const uint64_t left = stop.grid->record.grid.volume() - stop.grid->nextBlock)
    stop.details += fmt::format("\n  {} more blocks cannot start until these leave room", left);
  return stop;
}

void planOccupancy(Grid& grid, const arch::Chip& chip, std::optional<uint32_t> carveoutPercent) {
  const Kernel& kernel = *grid.kernel;
  arch::Occupancy& occupancy = grid.record.occupancy =
      arch::occupancy(chip, {.threads = static_cast<uint32_t>(grid.record.block.volume()),
                             .registersPerThread = kernel.usage.registers,
                             .sharedBytes = uint64_t{kernel.probed.staticSharedBytes} +
                                            grid.record.dynamicSharedBytes,
                             .barriers = kernel.usage.barriers,
                             .carveoutPercent = carveoutPercent.value_or(100)});
  // From Volta on the driver leaves the L1 cache all that the resident blocks do not need.
  const uint64_t preferred = carveoutPercent || chip.family != arch::Family::Volta
                                 ? uint64_t{chip.shared.perSm} * carveoutPercent.value_or(100) / 100
                                 : 0;
  const std::vector<uint32_t>& sizes = chip.shared.carveouts;
  // Left to itself, the driver allows for up to twice as many blocks.
  const uint64_t needed = occupancy.blocks * occupancy.sharedBytesPerBlock;
  const uint64_t spare =
      std::min<uint64_t>({needed, carveoutPercent ? 0 : chip.micro->l1.spareCarveout,
                          (chip.sm.blocks - occupancy.blocks) * occupancy.sharedBytesPerBlock});
  const auto size = std::ranges::lower_bound(sizes, std::max(preferred, needed + spare));
  grid.carveoutBytes = sizes.empty() ? 0 : size == sizes.end() ? chip.shared.perSm : *size;
}

} // namespace heddle::timing
