// What a warp waits for while its accesses are under way.
#include "timing/sm/sm.h"

namespace heddle::timing {

using Phase = Warp::Phase;
using record::WarpState;
using Use = Access::Use;

namespace {

void clear(Warp& warp, uint16_t index, Cycle cycle, const Decoded& instruction, WarpState state) {
  --warp.slots[index].pending;
  warp.slots[index].raise(cycle, instruction, state);
}

bool signals(const Request& request) {
  return request.access->use == Use::AsyncCopy && request.footprint.barrier != Footprint::noBarrier;
}

/// Visits the blocks whose mbarrier the request signals.
template <class Visit>
void forEachTarget(const Request& request, Visit visit) {
  Block& own = *request.warp->block;
  if (!own.cluster || request.footprint.ranks == 0) return visit(own);
  forEachBit(request.footprint.ranks & lowMask(own.cluster->blocks.size()),
             [&](unsigned rank) { visit(*own.cluster->blocks[rank]); });
}

void expectLanding(const Request& request) {
  forEachTarget(request, [&](Block& block) { ++block.landings[request.footprint.barrier].copies; });
}

} // namespace

/// A barrier passes an access to shared memory only where the L1 has no queue of its own.
bool Sm::holdsBarriers(const Request& request) const {
  return request.isShared() && request.instruction->role == Role::Access &&
         chip_.micro->l1.queue != 0;
}

/// Its scheduler's unit takes it from `start`, for `busy`.
void Sm::startAccess(Warp& warp, const Event& detail, Cycle start, Tick busy,
                     const record::Issue* traced) {
  const Decoded& instruction = *warp.next;
  Grid& grid = *warp.grid;
  Request& request = loadStore_.newRequest();
  request.warp = &warp;
  request.grid = &grid;
  request.instruction = &instruction;
  request.access = &grid.kernel->accesses[instruction.access];
  request.footprint = detail.footprint;
  request.foundAt = start;
  request.leftAt = start + cycleOf(busy);
  const std::span transactions =
      std::span(warp.transactions).subspan(detail.value, detail.footprint.transactions);
  request.transactions.assign(transactions.begin(), transactions.end());
  request.traceIndex = traced ? traced - grid.record.pipeline.data() : Request::untraced;
  const bool isCopy = request.access->operation.op == ir::Op::AsyncCopy;
  const bool isInGroup = isCopy || (request.access->isBulk() && request.isWrite());
  request.asyncSlot = isInGroup ? warp.openGroup(slot::copyRing) : slot::none;

  if (isCopy) warp.lastCopy = &request;
  if (signals(request)) expectLanding(request);
  if (request.access->operation.op == ir::Op::MbarrierTrack && warp.lastCopy &&
      !signals(*warp.lastCopy)) {
    warp.lastCopy->footprint.barrier = request.footprint.barrier;
    expectLanding(*warp.lastCopy);
  }

  ++warp.accesses;
  if (request.isWrite())
    ++warp.slots[slot::writes].pending;
  else
    for (const uint16_t index : grid.kernel->sets(instruction)) ++warp.slots[index].pending;
  for (const uint16_t index : {request.asyncSlot, instruction.readSlot})
    if (index != slot::none) ++warp.slots[index].pending;
  warp.slots[slot::queued].pending += holdsBarriers(request);
  const uint32_t replays = loadStore_.enqueue(request, now_);
  if (pipeline_.replays && replays != 0) takeSlots(*warp.scheduler, replays);
}

void Sm::hasRead(Request& request, Cycle cycle) {
  for (WarpScheduler& scheduler : schedulers_) scheduler.nudge(now_ + 1);
  const Decoded& instruction = *request.instruction;
  if (instruction.readSlot == slot::none) return;
  clear(*request.warp, instruction.readSlot, cycle, instruction, instruction.resultState);
  recheck(*request.warp);
}

void Sm::passed(Request& request, Cycle cycle) {
  Warp& warp = *request.warp;
  if (holdsBarriers(request))
    clear(warp, slot::queued, cycle - 1, *request.instruction, WarpState::MioThrottle);
  if (!request.isWrite()) return;
  if (request.asyncSlot != slot::none)
    clear(warp, request.asyncSlot, cycle + request.latency, *request.instruction,
          WarpState::LongScoreboard);
  if (!request.isShared()) warp.writtenBy = uncore_.memory.sentBy(number_);
  --warp.accesses;
  recheck(warp);
}

void Sm::answered(Request& request) {
  Warp& warp = *request.warp;
  const Decoded& instruction = *request.instruction;
  if (request.traceIndex != Request::untraced)
    request.grid->record.pipeline[request.traceIndex].done =
        request.done - request.grid->record.start;
  if (request.isWrite()) {
    --warp.slots[slot::writes].pending;
    if (warp.grid == request.grid)
      warp.slots[slot::writes].raise(request.done, instruction, WarpState::Membar);
    return recheck(warp);
  }

  WarpState state = request.isShared() ? WarpState::ShortScoreboard : WarpState::LongScoreboard;
  if (warp.lastCopy == &request) warp.lastCopy = nullptr;
  if (request.asyncSlot != slot::none)
    clear(warp, request.asyncSlot, request.done, instruction, state);
  if (const uint32_t barrier = request.footprint.barrier; signals(request)) {
    forEachTarget(request, [&](Block& block) { block.home->land(block, barrier, request.done); });
  } else if (barrier != Footprint::noBarrier) {
    Landing& landing = warp.block->landings[barrier];
    if (landing.copies != 0) return landing.tests.push_back({&warp, &instruction});
    state = WarpState::LongScoreboard;
    request.done = std::max(request.done, landing.lastAt);
  }
  deliver(warp, instruction, request.done, state);
}

void Sm::land(Block& block, uint32_t barrier, Cycle cycle) {
  Landing& landing = block.landings[barrier];
  landing.lastAt = std::max(landing.lastAt, cycle);
  if (--landing.copies != 0) return;
  for (const Landing::Test& test : std::exchange(landing.tests, {}))
    deliver(*test.warp, *test.instruction, landing.lastAt, WarpState::LongScoreboard);
  noteWakeUp();
}

/// The results of one of the warp's accesses will be in its registers at `cycle`.
void Sm::deliver(Warp& warp, const Decoded& instruction, Cycle cycle, WarpState state) {
  for (const uint16_t index : warp.grid->kernel->sets(instruction))
    clear(warp, index, cycle, instruction, state);
  --warp.accesses;
  recheck(warp);
}

/// One of the warp's accesses has made progress.
void Sm::recheck(Warp& warp) {
  if (warp.phase == Phase::Waiting && checkOperands(warp)) plan(warp);
  if (warp.phase != Phase::Draining || warp.accesses != 0) return;
  Block& block = *warp.block;
  retire(warp);
  wakeBlocked(block);
}

} // namespace heddle::timing
