#include "timing/gpu.h"

#include "timing/sm/sm.h"

#include <fmt/core.h>

namespace heddle::timing {
namespace {

/// SMs run on their own for this long at most, which also delays a block that waits for room.
constexpr Cycle longestQuantum = 64;

/// Sums what was counted for each instruction.
void total(Grid& grid) {
  using record::Count;
  record::Launch& launch = grid.record;
  for (const Decoded& instruction : grid.kernel->instructions) {
    const record::InstructionCounters& counters = grid.counters[instruction.index];
    launch.states += counters.states;
    for (const Count count : {Count::Executed, Count::Threads, Count::ThreadsOn, Count::Divergent})
      launch.counts[static_cast<size_t>(instruction.kind)][count] += counters.counts[count];
  }
  for (size_t unit = 0; unit < arch::unitCount; ++unit)
    launch.unitCycles.values[unit] = cycleOf(grid.unitTicks.values[unit]);
}

} // namespace

struct Gpu::State {
  State(const arch::Board& board, record::Ideals ideals)
      : uncore(board, ideals), dispatch(board.chip.micro->dispatch) {
    for (uint32_t number = 0; number < board.smCount; ++number) sms.emplace_back(uncore, number);
  }

  Cycle firstBlockAt(const Grid& grid) const { return grid.record.start + dispatch.startClocks; }
  void handOutBlocks(Cycle now, Cycle until);
  void finish(Grid& grid, Cycle until) const;

  Uncore uncore;
  const arch::Dispatch& dispatch;
  std::deque<Sm> sms;
  std::vector<Grid*> grids; ///< Most urgent first.
  size_t nextSm = 0;
  Cycle dispatcherFreeAt = 0, dispatchAt = never, smsWakeAt = never;
};

/// Blocks go round the SMs in turn. A grid waits until all those before it have their blocks
/// placed.
void Gpu::State::handOutBlocks(Cycle now, Cycle until) {
  dispatchAt = never;
  for (Grid* grid : grids) {
    if (!grid->hasBlocksLeft()) continue;
    if (firstBlockAt(*grid) >= until) {
      dispatchAt = std::min(dispatchAt, firstBlockAt(*grid));
      continue;
    }
    for (size_t refusals = 0; grid->hasBlocksLeft(); nextSm = (nextSm + 1) % sms.size()) {
      const Cycle at = std::max({now, dispatcherFreeAt, firstBlockAt(*grid)});
      if (at >= until) dispatchAt = std::min(dispatchAt, at);
      if (at >= until || refusals++ == sms.size()) return;
      if (!sms[nextSm].hasRoomFor(*grid)) continue;
      sms[nextSm].admit(*grid, at + dispatch.blockLatency);
      dispatcherFreeAt = at + dispatch.blockClocks;
      refusals = 0;
    }
  }
}

void Gpu::State::finish(Grid& grid, Cycle until) const {
  grid.record.end = std::max(until, grid.lastActivity + dispatch.endClocks);
  const std::vector<uint64_t> bytes = uncore.memory.channelBytes();
  for (size_t channel = 0; channel < bytes.size(); ++channel)
    grid.record.channelBytes[channel] = bytes[channel] - grid.record.channelBytes[channel];
  total(grid);
}

Gpu::Gpu(const arch::Board& board, record::Ideals ideals)
    : state_(std::make_unique<State>(board, ideals)) {}

Gpu::~Gpu() = default;

void Gpu::start(Grid& grid, Cycle now, bool flushes) {
  State& state = *state_;
  Uncore& uncore = state.uncore;
  if (state.grids.empty()) {
    state.nextSm = 0;
    uncore.constants.clear(); // The host may have written them.
    grid.record.wasFlushed = flushes;
    if (flushes) {
      uncore.memory.flush();
      uncore.instructions.clear();
    }
  }
  for (uint64_t address = 0; address < grid.launch.parameters.size(); address += sectorBytes)
    uncore.constants.preload(address);
  grid.record.start = now;
  grid.record.channelBytes = uncore.memory.channelBytes();
  grid.counters.resize(grid.kernel->instructions.size());
  state.grids.insert(std::ranges::upper_bound(state.grids, grid.priority, {}, &Grid::priority),
                     &grid);
  state.dispatchAt = std::min(state.dispatchAt, state.firstBlockAt(grid));
}

Cycle Gpu::nextEvent() const {
  return std::min({state_->dispatchAt, state_->smsWakeAt, state_->uncore.memory.nextEvent()});
}

Cycle Gpu::quantum() const { return std::min(longestQuantum, state_->uncore.memory.lookahead()); }

std::vector<Grid*> Gpu::run(Cycle now, Cycle until) {
  State& state = *state_;
  if (state.dispatchAt < until) state.handOutBlocks(now, until);
  state.uncore.memory.skipTo(now);
  for (Sm& sm : state.sms)
    if (sm.wakeAt() < until) sm.run(until);
  state.uncore.memory.run(until);
  state.smsWakeAt = never;
  for (const Sm& sm : state.sms) state.smsWakeAt = std::min(state.smsWakeAt, sm.wakeAt());
  if (std::exchange(state.uncore.hasNewRoom, false)) state.dispatchAt = until;

  std::vector<Grid*> ended;
  std::erase_if(state.grids, [&](Grid* grid) {
    if (!grid->isOver()) return false;
    state.finish(*grid, until);
    ended.push_back(grid);
    return true;
  });
  return ended;
}

bool Gpu::onlyPolls() const {
  return state_->dispatchAt == never &&
         std::ranges::any_of(state_->grids,
                             [](const Grid* grid) { return grid->residentBlocks != 0; }) &&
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
  const auto size = std::ranges::lower_bound(
      sizes, std::max(preferred, occupancy.blocks * occupancy.sharedBytesPerBlock));
  grid.carveoutBytes = sizes.empty() ? 0 : size == sizes.end() ? chip.shared.perSm : *size;
}

} // namespace heddle::timing
