#include "timing/sm/sm.h"

namespace heddle::timing {

using Phase = Warp::Phase;
using record::WarpState;

Uncore::Uncore(const arch::Board& board, record::Ideals ideals)
    : board(board), ideals(ideals), memory(board),
      constants(board.chip.micro->constantCaches, board.smCount),
      instructions(board.chip.micro->instructionCaches, board.smCount),
      tlbs(board.chip.micro->tlbs, board.smCount) {}

Sm::Sm(Uncore& uncore, uint32_t number)
    : uncore_(uncore), chip_(uncore.board.chip), pipeline_(chip_.micro->pipeline), number_(number),
      loadStore_(uncore.board, uncore.ideals, number, uncore.memory, uncore.tlbs, *this),
      warps_(chip_.sm.warps) {
  const uint32_t count = chip_.sm.schedulers;
  for (uint32_t index = 0; index < count; ++index)
    schedulers_.emplace_back(index, pipeline_.policy);
  // Lane groups that divide evenly belong to one scheduler each. Others serve them all.
  for (size_t unit = 0; unit < arch::unitCount; ++unit) {
    const uint32_t groups = pipeline_.groups[unit];
    const bool areOwn = groups % count == 0;
    for (WarpScheduler& scheduler : schedulers_) {
      if (areOwn || scheduler.number == 0)
        units_.emplace_back(scheduler.number * groups / count, areOwn ? groups / count : groups);
      scheduler.units[unit] = &units_.back();
    }
  }
  for (uint32_t index = 0; index < warps_.size(); ++index) {
    warps_[index].number = index;
    warps_[index].scheduler = &schedulers_[index % count];
  }
}

bool Sm::hasRoomFor(const Grid& grid) const {
  const arch::Occupancy& wanted = grid.record.occupancy;
  uint64_t warps = grid.warpsPerBlock(), registers = wanted.registersPerBlock,
           shared = wanted.sharedBytesPerBlock;
  for (const Tenant& tenant : tenants_) {
    if (tenant.grid == &grid && tenant.blocks >= wanted.blocks) return false;
    warps += uint64_t{tenant.blocks} * tenant.grid->warpsPerBlock();
    registers += tenant.blocks * tenant.grid->record.occupancy.registersPerBlock;
    shared += tenant.blocks * tenant.grid->record.occupancy.sharedBytesPerBlock;
  }
  // The split between shared memory and the L1 cache changes only in an empty SM.
  const bool keepsSplit = !chip_.shared.carveouts.empty() && !tenants_.empty();
  return blocks_.size() < chip_.sm.blocks && warps <= warps_.size() &&
         registers <= chip_.registers.perSm &&
         shared <= (keepsSplit ? std::max(carveoutBytes_, grid.carveoutBytes) : chip_.shared.perSm);
}

void Sm::admit(Grid& grid, Cycle start) {
  if (tenants_.empty() && std::exchange(lastGrid_, grid.launch.gridId) != grid.launch.gridId) {
    carveoutBytes_ = grid.carveoutBytes;
    constantLine_ = ~0ULL;
    if (loadStore_.isIdle()) loadStore_.reset(carveoutBytes_);
  }
  auto tenant = std::ranges::find(tenants_, &grid, &Tenant::grid);
  if (tenant == tenants_.end()) tenant = tenants_.insert(tenant, {&grid, 0, start});
  ++tenant->blocks;
  ++grid.residentBlocks;

  Block& block = *blocks_.emplace_back(&uncore_.blocks.take());
  block.start(grid, uncore_.board, number_, grid.nextBlock++);
  for (auto warp = warps_.begin(); block.warps.size() < block.liveWarps; ++warp) {
    if (warp->block) continue;
    warp->grid = &grid;
    warp->block = &block;
    warp->numberInBlock = block.warps.size();
    block.warps.push_back(&*warp);
  }
  for (Warp* warp : block.warps)
    startWarp(*warp, start + Cycle{warp->numberInBlock} * chip_.micro->dispatch.warpClocks);
  for (const WarpScheduler& scheduler : schedulers_) wakeAt_ = std::min(wakeAt_, scheduler.wakeAt);
}

void Sm::startWarp(Warp& warp, Cycle start) {
  // The last warp here may have left stores behind, whose answers still count down in that slot.
  const Slot writes = warp.slots.empty() ? Slot{} : warp.slots[slot::writes];
  warp.slots.assign(warp.grid->kernel->slotCount, {});
  warp.slots[slot::writes].pending = writes.pending;
  warp.events.clear();
  warp.nextEvent = 0;
  warp.hasExited = false;
  warp.last = nullptr;
  warp.fetchedLine = ~0U;
  warp.accountedTo = warp.stalledUntil = start;
  warp.flow = {};
  warp.spin = {};
  warp.scheduler->add(warp);
  // No code runs before its time: every warp approaches its first instruction.
  warp.next = warp.grid->kernel->instructions.data();
  warp.isApproaching = true;
  readCaches(warp);
  checkOperands(warp);
  plan(warp);
}

void Sm::run(Cycle until) {
  for (Cycle wake = wakeAt(); wake < until; wake = wakeAt()) {
    const Cycle now = now_ = std::max(now_, wake);
    if (loadStore_.wakeAt() <= now) loadStore_.run(now);
    const uint32_t count = schedulers_.size();
    bool hasIssued = false;
    for (uint32_t turn = 0, index = firstScheduler_; turn < count; ++turn) {
      WarpScheduler& scheduler = schedulers_[index];
      index = index + 1 == count ? 0 : index + 1;
      if (scheduler.wakeAt <= now && takeTurn(scheduler) && !std::exchange(hasIssued, true))
        firstScheduler_ = index;
    }
    wakeAt_ = never;
    for (const WarpScheduler& scheduler : schedulers_)
      wakeAt_ = std::min(wakeAt_, scheduler.wakeAt);
  }
}

void Sm::block(Warp& warp) {
  warp.phase = Phase::Blocked;
  ++warp.block->blockedWarps;
}

/// For after any of a block's code has run.
void Sm::wakeBlocked(Block& block) {
  while (block.takeOpening()) {
    for (Warp* warp : block.warps) {
      if (warp->phase != Phase::Blocked) continue;
      --block.blockedWarps;
      warp->flow = {now_ + chip_.timing(arch::OpClass::Barrier).latency, WarpState::Barrier};
      if (fetch(*warp)) plan(*warp);
    }
  }
  if (block.liveWarps == 0) return release(block);
  if (block.blockedWarps == block.liveWarps)
    throw block.describeDeadlock(
        "deadlock: every warp of a block waits for threads that never arrive");
}

void Sm::drain(Warp& warp) {
  warp.phase = Phase::Draining;
  if (warp.accesses == 0) retire(warp);
}

void Sm::retire(Warp& warp) {
  if (now_ > warp.accountedTo && warp.last)
    warp.grid->counters[warp.last->index].states[WarpState::Drain] += now_ - warp.accountedTo;
  warp.phase = Phase::Vacant;
  warp.scheduler->remove(warp);
  --warp.block->liveWarps;
}

void Sm::release(Block& block) {
  Grid& grid = *block.grid;
  for (Warp* warp : block.warps) warp->block = nullptr;
  std::erase(blocks_, &block);
  uncore_.blocks.give(block);
  uncore_.hasNewRoom = true;
  --grid.residentBlocks;
  grid.lastActivity = std::max(grid.lastActivity, now_ + 1);
  const auto tenant = std::ranges::find(tenants_, &grid, &Tenant::grid);
  if (--tenant->blocks != 0) return;
  grid.record.smActiveCycles += now_ + 1 - tenant->since;
  tenants_.erase(tenant);
}

void Sm::leftQueue(Request& request, Cycle cycle) {
  for (WarpScheduler& scheduler : schedulers_) scheduler.nudge(now_ + 1);
  Warp& warp = *request.warp;
  const Decoded& instruction = *request.instruction;
  if (instruction.readSlot != slot::none) {
    --warp.slots[instruction.readSlot].pending;
    warp.slots[instruction.readSlot].raise(cycle, instruction, instruction.resultState);
  }
  warp.accesses -= request.isWrite();
  if (request.isWrite() || instruction.readSlot != slot::none) recheck(warp);
}

void Sm::answered(Request& request) {
  Warp& warp = *request.warp;
  const Decoded& instruction = *request.instruction;
  if (request.traceIndex != Request::untraced)
    request.grid->record.pipeline[request.traceIndex].done =
        request.done - request.grid->record.start;
  const auto clear = [&](uint16_t index, WarpState state) {
    --warp.slots[index].pending;
    warp.slots[index].raise(request.done, instruction, state);
  };
  if (request.isWrite()) {
    --warp.slots[slot::writes].pending;
    if (warp.grid == request.grid)
      warp.slots[slot::writes].raise(request.done, instruction, WarpState::Membar);
  } else {
    const WarpState state =
        request.transactions.empty() ? WarpState::ShortScoreboard : WarpState::LongScoreboard;
    for (const uint16_t index : request.grid->kernel->sets(instruction)) clear(index, state);
    if (request.asyncSlot != slot::none) clear(request.asyncSlot, state);
    --warp.accesses;
  }
  recheck(warp);
}

/// One of the warp's accesses has made progress.
void Sm::recheck(Warp& warp) {
  if (warp.phase == Phase::Waiting && checkOperands(warp)) plan(warp);
  if (warp.phase != Phase::Draining || warp.accesses != 0) return;
  retire(warp);
  wakeBlocked(*warp.block);
}

} // namespace heddle::timing
