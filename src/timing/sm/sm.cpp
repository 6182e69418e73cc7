#include "timing/sm/sm.h"

namespace heddle::timing {

using Phase = Warp::Phase;
using record::WarpState;

namespace {

void checkProgress(const Block& block) {
  if (block.isDeadlocked())
    throw block.describeDeadlock(
        "deadlock: every warp of a block waits for threads that never arrive");
}

} // namespace

Uncore::Uncore(const arch::Board& board, record::Ideals ideals)
    : board(board), ideals(ideals), memory(board),
      constants(board.chip.micro->constantCaches, board.smCount),
      instructions(board.chip.micro->instructionCaches, board.smCount),
      tlbs(board.chip.micro->tlbs, board.smCount) {}

void Uncore::settle(uint32_t sm) {
  for (Ladder* ladder : {&constants, &instructions, &tlbs}) ladder->settle(sm);
}

Sm::Sm(Uncore& uncore, uint32_t number)
    : uncore_(uncore), chip_(uncore.board.chip), pipeline_(chip_.micro->pipeline), number_(number),
      loadStore_(uncore.board, uncore.ideals, number, uncore.memory, uncore.tlbs, *this),
      warps_(chip_.sm.warps) {
  const uint32_t count = chip_.sm.schedulers;
  for (uint32_t index = 0; index < count; ++index)
    schedulers_.emplace_back(index, pipeline_.policy);
  // Lane groups that divide evenly belong to one scheduler each. Others serve them all.
  for (size_t index = 0; index < pipeCount; ++index) {
    const auto pipe = static_cast<Pipe>(index);
    const uint32_t groups = groupsOf(pipe, chip_), first = pipe == Pipe::Light ? groups : 0;
    const bool areOwn = groups % count == 0;
    for (WarpScheduler& scheduler : schedulers_) {
      if (areOwn || scheduler.number == 0)
        units_.emplace_back(first + scheduler.number * groups / count,
                            areOwn ? groups / count : groups);
      scheduler.pipes[index] = &units_.back();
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

Block& Sm::reserve(Grid& grid, Cycle start) {
  if (tenants_.empty() && std::exchange(lastGrid_, grid.launch.gridId) != grid.launch.gridId) {
    carveoutBytes_ = grid.carveoutBytes;
    constantLine_ = ~0ULL;
    if (loadStore_.isIdle()) loadStore_.reset(carveoutBytes_);
  }
  auto tenant = std::ranges::find(tenants_, &grid, &Tenant::grid);
  if (tenant == tenants_.end()) tenant = tenants_.insert(tenant, {&grid, 0, start});
  ++tenant->blocks;
  runOn(0);
  ++ledgerOf(grid).unfinished;

  Block& block = *blocks_.emplace_back(&spareBlocks_.take());
  block.prepare(grid, uncore_.board, number_);
  block.home = this;
  block.startsAt = start;
  return block;
}

void Sm::admit(Block& block, Cycle start) {
  for (uint32_t number = 0; number < block.liveWarps; ++number) {
    Warp& warp = *block.warps.emplace_back(&findVacancy());
    warp.grid = block.grid;
    warp.block = &block;
    warp.numberInBlock = number;
    startWarp(warp, start + Cycle{number} * chip_.micro->dispatch.warpClocks);
  }
  noteWakeUp();
  uncore_.settle(number_);
}

/// A place with the scheduler that has the fewest warps.
Warp& Sm::findVacancy() {
  Warp* best = nullptr;
  for (const WarpScheduler& scheduler : schedulers_) {
    if (best && scheduler.size() >= best->scheduler->size()) continue;
    size_t place = scheduler.number;
    while (place < warps_.size() && warps_[place].block) place += schedulers_.size();
    if (place < warps_.size()) best = &warps_[place];
  }
  return *best;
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
  warp.parts = {};
  warp.heldLanes = 0;
  warp.scheduler->add(warp);
  // No code runs before its time: every warp approaches its first instruction.
  warp.next = warp.grid->kernel->instructions.data();
  warp.isApproaching = true;
  readCaches(warp);
  checkOperands(warp);
  plan(warp);
}

void Sm::runOn(uint32_t thread) {
  thread_ = thread;
  loadStore_.runOn(thread);
}

void Sm::runAlongside(Cycle until, uint32_t thread) {
  runOn(thread);
  isAlone_ = false;
  loadStore_.prefetchAnswers(until);
  for (const WarpScheduler& scheduler : schedulers_) scheduler.prefetchWarps(until);
  run(until);
}

uint64_t Sm::runAlone(Cycle until) {
  runOn(0);
  isAlone_ = true;
  mustPublish_ = false;
  run(until);
  if (!publishers_.empty()) publishEarly(until);
  loadStore_.endQuantum();
  uncore_.settle(number_);
  return std::exchange(issues_, 0);
}

/// A plain store need not wait for its cycle. Running it now spares the SM a stop when it issues.
void Sm::publishEarly(Cycle now) {
  constexpr size_t mostEvents = 256;
  now_ = now;
  for (Warp* warp : std::exchange(publishers_, {})) {
    warp->isListed = false;
    if (warp->heldLanes == 0 || warp->events.size() > mostEvents ||
        warp->grid->kernel->instructions[warp->heldAt].observes)
      continue;
    Block& block = *warp->block;
    block.advance(*warp, now_, ledgerOf(*warp->grid));
    if (warp->heldLanes != 0) list(*warp);
    if (block.needsAttention()) wakeBlocked(block);
  }
  noteWakeUp();
}

void Sm::list(Warp& warp) {
  if (!std::exchange(warp.isListed, true)) publishers_.push_back(&warp);
}

void Sm::noteWakeUp() {
  wakeAt_ = never;
  for (const WarpScheduler& scheduler : schedulers_) wakeAt_ = std::min(wakeAt_, scheduler.wakeAt);
}

void Sm::run(Cycle until) {
  for (Cycle wake = wakeAt(); wake < until && !mustPublish_; wake = wakeAt()) {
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
    noteWakeUp();
  }
}

/// Returns whether the warp has a next run. If not, it waits at a barrier or starts to leave.
bool Sm::findRun(Warp& warp, bool mayPublish) {
  if (warp.block->findRun(warp, now_, ledgerOf(*warp.grid), mayPublish)) {
    if (warp.heldLanes != 0) list(warp);
    return true;
  }
  warp.phase = warp.hasExited ? Phase::Draining : Phase::Blocked;
  if (!warp.hasExited)
    ++warp.block->blockedWarps;
  else if (warp.accesses == 0)
    retire(warp);
  return false;
}

/// For after any of a block's code has run.
void Sm::wakeBlocked(Block& block) {
  const std::shared_ptr<Cluster> cluster = block.cluster;
  const auto takeOpening = [&] {
    if (cluster && std::exchange(cluster->hasOpened, false))
      for (Block* member : cluster->blocks)
        member->barrierAt = std::max(member->barrierAt, cluster->arrivedAt);
    return block.takeOpening();
  };
  while (takeOpening()) {
    for (Warp* warp : block.warps) {
      if (!warp || warp->phase != Phase::Blocked) continue;
      --block.blockedWarps;
      warp->flow = {std::max(block.barrierAt, now_ + chip_.timing(arch::OpClass::Barrier).latency),
                    WarpState::Barrier};
      if (fetch(*warp)) plan(*warp);
    }
  }
  if (block.liveWarps == 0) release(block);
  if (cluster) return wakeCluster(*cluster);
  checkProgress(block);
}

/// Its other blocks are in other SMs, which is why all run alone while there are clusters.
void Sm::wakeCluster(Cluster& cluster) {
  for (Block* member : cluster.blocks) {
    if (!member->hasOpening() || member->liveWarps == 0) continue;
    member->home->wakeBlocked(*member);
    member->home->noteWakeUp();
  }
  for (const Block* member : cluster.blocks) checkProgress(*member);
}

void Sm::retire(Warp& warp) {
  const arch::Dispatch& dispatch = chip_.micro->dispatch;
  const Cycle end = std::max({now_ + 1, warp.writtenBy, warp.accountedTo + dispatch.exitClocks});
  if (warp.last)
    ledgerOf(*warp.grid).instructions[warp.last->index].states[WarpState::Drain] +=
        end - warp.accountedTo;
  warp.phase = Phase::Vacant;
  warp.scheduler->remove(warp);
  Block& block = *std::exchange(warp.block, nullptr);
  block.warps[warp.numberInBlock] = nullptr;
  block.endsAt = std::max(block.endsAt, end);
  --block.liveWarps;
}

void Sm::release(Block& block) {
  Grid& grid = *block.grid;
  Ledger& ledger = ledgerOf(grid);
  std::erase(blocks_, &block);
  if (!block.cluster) {
    spareBlocks_.give(block);
  } else if (const std::shared_ptr<Cluster> cluster = block.cluster; --cluster->liveBlocks == 0) {
    for (Block* member : cluster->blocks) {
      member->cluster = nullptr;
      member->home->spareBlocks_.give(*member);
    }
  }
  roomAt_ = std::max(roomAt_, block.endsAt);
  uncore_.hasNewRoom.store(true, std::memory_order_relaxed);
  --ledger.unfinished;
  ++ledger.endedBlocks;
  ledger.noteActivity(block.endsAt);

  // The SM is idle until a block that is still on its way starts.
  const auto tenant = std::ranges::find(tenants_, &grid, &Tenant::grid);
  Cycle resumesAt = never;
  for (const Block* other : blocks_)
    if (other->grid == &grid) resumesAt = std::min(resumesAt, other->startsAt);
  if (resumesAt > block.endsAt)
    ledger.smActiveCycles += block.endsAt - std::exchange(tenant->since, resumesAt);
  if (--tenant->blocks == 0) tenants_.erase(tenant);
}

} // namespace heddle::timing
