// How an SM fetches an instruction, waits for its operands and its unit, and issues it.
#include "timing/sm/sm.h"

namespace heddle::timing {

using Phase = Warp::Phase;
using record::Count;
using record::Traffic;
using record::WarpState;

namespace {

constexpr size_t indexOf(arch::Unit unit) { return static_cast<size_t>(unit); }

Cycle lookUp(Ladder& caches, uint32_t sm, uint64_t address, Cycle now, Grid& grid, Traffic lookups,
             Traffic hits) {
  const Cycle arrival = caches.read(sm, address, now);
  ++grid.record.traffic[lookups];
  grid.record.traffic[hits] += arrival == now;
  return arrival;
}

} // namespace

/// Moves on to the warp's next instruction. Returns whether it is known when that can issue.
bool Sm::fetch(Warp& warp) {
  const Decoded* last = warp.last;
  if (last && !last->endsRun) {
    warp.next = last + 1;
  } else if (!warp.block->findRun(warp, now_)) {
    warp.hasExited ? drain(warp) : block(warp);
    return false;
  } else if (last && warp.next != last + 1) {
    const Cycle resolved = now_ + chip_.timing(arch::OpClass::Branch).latency;
    if (resolved > warp.flow.until) warp.flow = {resolved, WarpState::BranchResolving};
  }
  readCaches(warp);
  return checkOperands(warp);
}

void Sm::readCaches(Warp& warp) {
  const Decoded& instruction = *warp.next;
  Grid& grid = *warp.grid;
  const Cycle now = std::max(now_, warp.accountedTo);
  warp.fetch = {};

  Ladder& code = uncore_.instructions;
  const uint64_t address =
      grid.codeAddress + uint64_t{instruction.index} * pipeline_.instructionBytes;
  if (const uint32_t line = address >> code.lineBits();
      std::exchange(warp.fetchedLine, line) != line) {
    const Cycle arrival = lookUp(code, number_, address, now, grid, Traffic::InstructionLookups,
                                 Traffic::InstructionHits);
    if (arrival > now) warp.fetch = {arrival, WarpState::NoInstruction};
    // A miss starts a stream of the lines that follow, and each later line keeps it going.
    const uint32_t ahead = chip_.micro->prefetchLines;
    const uint64_t end =
        grid.codeAddress + grid.kernel->instructions.size() * pipeline_.instructionBytes;
    for (uint64_t step = arrival == now ? ahead : 1; step <= ahead; ++step)
      if (const uint64_t next = address + (step << code.lineBits()); next < end)
        code.read(number_, next, now);
  }

  if (instruction.constantAddress == Decoded::noConstant) return;
  if (const uint64_t line = instruction.constantAddress >> uncore_.constants.lineBits();
      std::exchange(constantLine_, line) != line)
    constantLineAt_ = lookUp(uncore_.constants, number_, instruction.constantAddress,
                             std::max(now, warp.fetch.until), grid, Traffic::ConstantLookups,
                             Traffic::ConstantHits);
  if (constantLineAt_ > std::max(now, warp.fetch.until))
    warp.fetch = {constantLineAt_, WarpState::ImcMiss};
}

bool Sm::checkOperands(Warp& warp) {
  const Decoded& instruction = *warp.next;
  static constexpr Slot clear;
  const Slot* latest = &clear;
  unsigned pending = 0;
  const auto await = [&](uint16_t index) {
    const Slot& slot = warp.slots[index];
    pending |= slot.pending;
    if (slot.readyAt > latest->readyAt) latest = &slot;
  };
  for (const uint16_t index : warp.grid->kernel->waits(instruction)) await(index);
  if (instruction.role == Role::AsyncWait)
    for (unsigned age = instruction.access + 1; age < slot::asyncGroups; ++age)
      await(slot::firstAsyncGroup + (warp.asyncGroup - age) % slot::asyncGroups);
  warp.phase = Phase::Waiting;
  warp.operands = {latest->readyAt, latest->state};
  warp.producer = latest->producer;
  return pending == 0;
}

void Sm::plan(Warp& warp) {
  warp.phase = Phase::Scheduled;
  warp.scheduler->expect(warp, std::max({now_, warp.stalledUntil, warp.operandsAt()}));
}

/// When the unit that the warp's next instruction needs will take it.
Cycle Sm::opensAt(const Warp& warp) const {
  const Decoded& instruction = *warp.next;
  const auto& units = warp.scheduler->units;
  const Cycle cycle = std::min(units[indexOf(instruction.unit)]->opensAt,
                               units[indexOf(instruction.secondUnit)]->opensAt);
  return instruction.role == Role::Access ? std::max(cycle, loadStore_.gate(instruction).opensAt)
                                          : cycle;
}

Cycle Sm::unitShutBefore(const Warp& warp) const {
  const Decoded& instruction = *warp.next;
  const Cycle cycles = warp.scheduler->units[indexOf(instruction.unit)]->shutBefore(now_);
  return cycles +
         (instruction.role == Role::Access ? loadStore_.gate(instruction).shutBefore(now_) : 0);
}

/// Returns whether the scheduler issued.
bool Sm::takeTurn(WarpScheduler& scheduler) {
  if (now_ < scheduler.slotAt) {
    scheduler.planNextTurn();
    return false;
  }
  scheduler.promote(now_, [&](Warp& warp) {
    warp.readySince = now_;
    warp.unitShutBefore = unitShutBefore(warp);
    warp.issueShutBefore = scheduler.replays.shutBefore(now_);
  });
  Warp* warp = scheduler.pick(now_, [&](const Warp& candidate) { return opensAt(candidate); });
  if (!warp) return false;

  Block& block = *warp->block;
  const bool issues = !warp->isApproaching || catchUp(*warp);
  for (uint32_t count = 1; issues; ++count) {
    const Decoded& instruction = *warp->next;
    issue(*warp);
    if (!fetch(*warp)) break;
    const bool pairs = count < chip_.sm.issueWidth && instruction.stall == 0 &&
                       instruction.issues == 1 && !instruction.endsRun &&
                       warp->operandsAt() <= now_ && opensAt(*warp) <= now_ &&
                       scheduler.replays.opensAt <= now_;
    if (pairs) continue;
    plan(*warp);
    break;
  }
  if (block.needsAttention()) wakeBlocked(block);
  scheduler.planNextTurn();
  return issues;
}

/// Runs the code that waited for this cycle. Returns whether it went on as expected.
bool Sm::catchUp(Warp& warp) {
  const Decoded* expected = warp.next;
  if (!warp.block->findRun(warp, now_)) {
    warp.hasExited ? drain(warp) : block(warp);
    return false;
  }
  if (warp.next == expected) return !warp.isApproaching || catchUp(warp);
  readCaches(warp);
  if (checkOperands(warp)) plan(warp);
  return false;
}

void Sm::issue(Warp& warp) {
  const Decoded& instruction = *warp.next;
  Grid& grid = *warp.grid;
  WarpScheduler& scheduler = *warp.scheduler;
  record::Issue* traced = grid.pipelineCycles != 0 && number_ == 0 ? trace(warp) : nullptr;
  account(warp, traced);

  const Event* detail =
      instruction.role != Role::Plain || instruction.reportsGuard ? warp.takeDetail() : nullptr;
  const uint32_t lanesOn = detail                             ? detail->lanes
                           : instruction.role == Role::Access ? 0
                                                              : warp.lanes;
  record::Counts& counts = grid.counters[instruction.index].counts;
  counts[Count::Executed] += instruction.issues;
  counts[Count::Threads] += uint64_t{countLanes(warp.lanes)} * instruction.issues;
  counts[Count::ThreadsOn] += uint64_t{countLanes(lanesOn)} * instruction.issues;
  if (instruction.kind == record::Kind::Branch)
    counts[Count::Divergent] += lanesOn != 0 && lanesOn != warp.lanes;

  const bool takesFirst = scheduler.units[indexOf(instruction.unit)]->opensAt <= now_;
  const arch::Unit unit = takesFirst ? instruction.unit : instruction.secondUnit;
  Tick busy = takesFirst ? instruction.busy : instruction.secondBusy;
  Cycle done = now_ + instruction.latency;
  scheduler.slotAt = std::max(scheduler.slotAt, now_ + pipeline_.issueClocks);
  if (instruction.issues > 1) takeSlots(scheduler, instruction.issues - 1);
  if (unit == arch::Unit::Fp64 && pipeline_.fp64IssuesAlone)
    for (WarpScheduler& other : schedulers_)
      other.slotAt = std::max(other.slotAt, now_ + pipeline_.issueClocks);

  switch (instruction.role) {
  case Role::Plain:
  case Role::AsyncWait: break;
  case Role::Access: done = now_ + 1; break;
  case Role::Constant:
    if (detail) done = readConstants(warp, *detail, busy);
    break;
  case Role::Fence: warp.flow = {done, WarpState::Membar}; break;
  case Role::Barrier: warp.flow = {done, WarpState::Barrier}; break;
  case Role::AsyncCommit: ++warp.asyncGroup; break;
  case Role::Sleep:
    if (detail)
      warp.flow = {now_ + cycleOf(Clocks(uncore_.board).nanoseconds(detail->value)),
                   WarpState::Sleeping};
    break;
  }
  const uint32_t group = scheduler.units[indexOf(unit)]->take(now_, busy);
  grid.unitTicks[unit] += busy;
  if (traced) {
    traced->unit = unit;
    traced->group = group;
    traced->busyCycles = ceilDiv(busy, ticksPerCycle);
    traced->done = done - grid.record.start;
  }

  if (instruction.role == Role::Access && detail) {
    startAccess(warp, *detail, traced);
  } else {
    for (const uint16_t index : grid.kernel->sets(instruction))
      warp.slots[index].raise(done, instruction, instruction.resultState);
    if (instruction.readSlot != slot::none)
      warp.slots[instruction.readSlot].raise(now_ + cycleOf(busy), instruction,
                                             instruction.resultState);
  }
  warp.stalledUntil = now_ + std::max<Cycle>(instruction.stall,
                                             Cycle{pipeline_.warpIssueClocks} * instruction.issues);
  warp.last = &instruction;
}

/// Keeps the scheduler busy with the instruction that it has just issued.
void Sm::takeSlots(WarpScheduler& scheduler, uint32_t count) {
  const Cycle from = scheduler.slotAt;
  scheduler.slotAt += Cycle{count} * pipeline_.issueClocks;
  scheduler.replays.shut(from - 1, scheduler.slotAt);
}

/// The cache serves one address at a time.
Cycle Sm::readConstants(Warp& warp, const Event& detail, Tick& busy) {
  const Decoded& instruction = *warp.next;
  Grid& grid = *warp.grid;
  const uint32_t passes = detail.footprint.passes.taken;
  Cycle arrival = now_;
  for (const Transaction& read : std::span(warp.transactions).subspan(detail.value, passes))
    arrival = std::max(arrival, lookUp(uncore_.constants, number_, read.line, now_, grid,
                                       Traffic::ConstantLookups, Traffic::ConstantHits));
  for (record::Counts* counts :
       {&grid.counters[instruction.index].counts,
        &grid.record.counts[static_cast<size_t>(record::Kind::Constant)]}) {
    (*counts)[Count::Passes] += passes;
    (*counts)[Count::Conflicts] += passes - 1;
  }
  const Cycle further = cycleOf(busy * (passes - 1));
  busy *= passes;
  return arrival + further + instruction.latency;
}

void Sm::startAccess(Warp& warp, const Event& detail, const record::Issue* traced) {
  const Decoded& instruction = *warp.next;
  Grid& grid = *warp.grid;
  Request& request = loadStore_.newRequest();
  request.warp = &warp;
  request.grid = &grid;
  request.instruction = &instruction;
  request.access = &grid.kernel->accesses[instruction.access];
  request.footprint = detail.footprint;
  const std::span transactions =
      std::span(warp.transactions).subspan(detail.value, detail.footprint.transactions);
  request.transactions.assign(transactions.begin(), transactions.end());
  request.traceIndex = traced ? traced - grid.record.pipeline.data() : Request::untraced;
  request.asyncSlot = request.access->use == Access::Use::AsyncCopy
                          ? slot::firstAsyncGroup + warp.asyncGroup % slot::asyncGroups
                          : slot::none;

  ++warp.accesses;
  if (request.isWrite())
    ++warp.slots[slot::writes].pending;
  else
    for (const uint16_t index : grid.kernel->sets(instruction)) ++warp.slots[index].pending;
  for (const uint16_t index : {request.asyncSlot, instruction.readSlot})
    if (index != slot::none) ++warp.slots[index].pending;
  const uint32_t replays = loadStore_.enqueue(request, now_);
  if (pipeline_.replays && replays != 0) takeSlots(*warp.scheduler, replays);
}

/// Gives a state to each of the warp's cycles up to this issue.
void Sm::account(Warp& warp, record::Issue* traced) {
  if (warp.accountedTo > now_) return; // The second of a pair.
  const Decoded& instruction = *warp.next;
  std::vector<record::InstructionCounters>& counters = warp.grid->counters;
  record::WarpCycles& states = counters[instruction.index].states;
  const auto spend = [&](WarpState state, Cycle until) {
    const Cycle cycles = std::min(until, now_) - std::min(until, warp.accountedTo);
    states[state] += cycles;
    warp.accountedTo += cycles;
    if (traced && cycles != 0) traced->waits.push_back({state, static_cast<uint32_t>(cycles)});
    return cycles;
  };
  if (warp.accountedTo < now_) {
    spend(WarpState::Wait, warp.stalledUntil);
    spend(warp.flow.state, warp.flow.until);
    spend(warp.fetch.state, warp.fetch.until);
    if (const Cycle cycles = spend(warp.operands.state, warp.operands.until))
      counters[warp.producer].cyclesCaused += cycles;
  }
  if (warp.accountedTo < now_) {
    const auto since = [](Cycle reading, Cycle before) {
      return reading - std::min(reading, before);
    };
    // Its scheduler looks at it in every issue slot that it does not spend on replays.
    spend(WarpState::DispatchStall, since(warp.readySince + 1, pipeline_.issueClocks));
    spend(instruction.throttleState,
          warp.accountedTo + since(unitShutBefore(warp), warp.unitShutBefore));
    spend(WarpState::DispatchStall,
          warp.accountedTo + since(warp.scheduler->replays.shutBefore(now_), warp.issueShutBefore));
    spend(WarpState::NotSelected, now_);
  }
  states[WarpState::Selected] += instruction.issues;
  warp.accountedTo = now_ + instruction.issues;
}

/// Keeps each issue that lies in the window, or ends a wait that does.
record::Issue* Sm::trace(const Warp& warp) {
  Grid& grid = *warp.grid;
  if (grid.windowStart == never) {
    grid.windowStart = now_ + std::min(grid.pipelineStart, never);
    grid.windowEnd = grid.windowStart + std::min(grid.pipelineCycles, never);
  }
  if (now_ < grid.windowStart || std::min(now_, warp.accountedTo) >= grid.windowEnd) return nullptr;
  return &grid.record.pipeline.emplace_back(record::Issue{.cycle = now_ - grid.record.start,
                                                          .block = warp.block->index,
                                                          .instruction = warp.next->index,
                                                          .lanes = warp.lanes,
                                                          .warp = warp.number,
                                                          .warpInBlock = warp.numberInBlock,
                                                          .scheduler = warp.scheduler->number});
}

} // namespace heddle::timing
