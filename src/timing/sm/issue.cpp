// How an SM fetches an instruction, waits for its operands and its unit, and issues it.
#include "timing/sm/sm.h"

namespace heddle::timing {

using Phase = Warp::Phase;
using record::Count;
using record::Traffic;
using record::WarpState;

namespace {

/// An instruction has this many cycles in which to read its registers.
constexpr Cycle readWindow = 3;

Cycle lookUp(Ladder& caches, uint32_t sm, uint64_t address, Cycle now, Ledger& ledger,
             Traffic lookups, Traffic hits) {
  const Cycle arrival = caches.read(sm, address, now);
  ++ledger.traffic[lookups];
  ledger.traffic[hits] += arrival == now;
  return arrival;
}

} // namespace

/// Moves on to the warp's next instruction. Returns whether it is known when that can issue.
bool Sm::fetch(Warp& warp) {
  const Decoded* last = warp.last;
  if (last && !last->endsRun) {
    warp.next = last + 1;
  } else {
    const uint32_t lanes = warp.lanes;
    if (!findRun(warp, false)) return false;
    const Cycle jump =
        last && warp.next != last + 1 ? chip_.timing(arch::OpClass::Branch).latency : 0;
    const Cycle delay =
        std::max<Cycle>(jump, (warp.lanes & ~lanes) != 0 ? pipeline_.switchClocks : 0);
    if (delay != 0 && now_ + delay > warp.flow.until)
      warp.flow = {now_ + delay, WarpState::BranchResolving};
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
    const Cycle arrival = lookUp(code, number_, address, now, ledgerOf(grid),
                                 Traffic::InstructionLookups, Traffic::InstructionHits);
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
                             std::max(now, warp.fetch.until), ledgerOf(grid),
                             Traffic::ConstantLookups, Traffic::ConstantHits);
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
    pending = std::max<unsigned>(pending, slot.pending);
    if (slot.readyAt > latest->readyAt) latest = &slot;
  };
  for (const uint16_t index : warp.grid->kernel->waits(instruction)) await(index);
  if (instruction.role == Role::AsyncWait)
    for (unsigned age = instruction.access + 1; age < slot::asyncGroups; ++age)
      await(slot::ofGroup(instruction.ring, warp.asyncGroups[instruction.ring] - age));
  warp.phase = Phase::Waiting;
  warp.operands = {latest->readyAt, latest->state};
  warp.producer = latest->producer;
  return pending <= instruction.tolerated;
}

void Sm::plan(Warp& warp) {
  warp.phase = Phase::Scheduled;
  warp.scheduler->expect(warp, std::max({now_, warp.stalledUntil, warp.operandsAt()}));
}

/// When the unit that the warp's next instruction needs will take it.
inline Cycle Sm::opensAt(const Warp& warp) const {
  const Decoded& instruction = *warp.next;
  const WarpScheduler& scheduler = *warp.scheduler;
  const Cycle cycle = std::min(scheduler.groups(instruction.pipe).opensAt,
                               scheduler.groups(instruction.secondPipe).opensAt);
  if (!instruction.isQueued()) return cycle;
  return std::max(cycle, loadStore_.gate(instruction, scheduler.number).opensAt);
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

  if (warp->isApproaching && warp->heldLanes != 0 && !isAlone_ &&
      warp->nextEvent == warp->events.size()) {
    scheduler.putBack(*warp);
    mustPublish_ = true;
    return false;
  }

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
  if (!findRun(warp, isAlone_)) return false;
  if (warp.next == expected && !warp.isApproaching) return true;
  if (warp.next == expected && (isAlone_ || warp.heldLanes == 0)) return catchUp(warp);
  readCaches(warp);
  if (checkOperands(warp)) plan(warp);
  return false;
}

void Sm::issue(Warp& warp) {
  const Decoded& instruction = *warp.next;
  Grid& grid = *warp.grid;
  Ledger& ledger = ledgerOf(grid);
  WarpScheduler& scheduler = *warp.scheduler;
  record::Issue* traced = grid.pipelineCycles != 0 && number_ == 0 ? trace(warp) : nullptr;
  account(warp, ledger, traced);
  ++issues_;

  const Event* detail =
      instruction.role != Role::Plain || instruction.reportsGuard ? warp.takeDetail() : nullptr;
  countIssue(warp, detail, ledger);
  takeIssueSlots(warp);
  const Reading reading = readRegisters(warp);

  const bool takesFirst = scheduler.groups(instruction.pipe).opensAt <= now_;
  const Pipe pipe = takesFirst ? instruction.pipe : instruction.secondPipe;
  Tick busy = takesFirst ? instruction.busy : instruction.secondBusy;
  busy = std::max(busy, ticksOf(reading.holdsPipe));
  if (detail && instruction.role == Role::Constant) busy *= detail->footprint.passes.taken;
  if (detail && instruction.role == Role::Match) busy *= detail->value;
  const LaneGroups::Turn turn = scheduler.groups(pipe).take(now_, busy, busy * instruction.depth);
  ledger.pipeTicks[static_cast<size_t>(pipe)] += busy;

  const Cycle done = instruction.role == Role::Plain ? turn.start + instruction.latency
                                                     : takeEffect(warp, detail, turn.start, busy);
  if (traced) {
    traced->unit = unitOf(pipe).value_or(arch::Unit::Control);
    traced->group = turn.group;
    traced->busyCycles = ceilDiv(busy, ticksPerCycle);
    traced->done = done - grid.record.start;
  }

  if (instruction.role == Role::Relay) {
    startAccess(warp, {.footprint = {.passes = {1, 1}}}, turn.start, busy, traced);
  } else if (instruction.role == Role::Access && detail) {
    startAccess(warp, *detail, turn.start, busy, traced);
  } else {
    for (const uint16_t index : grid.kernel->sets(instruction))
      warp.slots[index].raise(done, instruction, instruction.resultState);
    if (instruction.readSlot != slot::none)
      warp.slots[instruction.readSlot].raise(turn.start + cycleOf(busy), instruction,
                                             instruction.resultState);
  }
  warp.asyncGroups[instruction.ring] += instruction.commits;
  warp.stalledUntil =
      now_ + reading.holdsScheduler +
      std::max<Cycle>(instruction.stall, Cycle{pipeline_.warpIssueClocks} * instruction.issues);
  warp.last = &instruction;
}

/// Says when the warp's scheduler may issue again.
void Sm::takeIssueSlots(Warp& warp) {
  const Decoded& instruction = *warp.next;
  WarpScheduler& scheduler = *warp.scheduler;
  scheduler.slotAt = std::max(scheduler.slotAt, now_ + pipeline_.issueClocks);
  if (instruction.issues > 1) takeSlots(scheduler, instruction.issues - 1);
  if (pipeline_.fp64IssuesAlone && instruction.pipe == pipeOf(arch::Unit::Fp64))
    for (WarpScheduler& other : schedulers_)
      other.slotAt = std::max(other.slotAt, now_ + pipeline_.issueClocks);
}

/// A bank gives one register a cycle, and a read that falls too far behind holds up the scheduler.
/// Doubles are read as their pipe takes them.
Sm::Reading Sm::readRegisters(Warp& warp) {
  const Decoded& instruction = *warp.next;
  WarpScheduler& scheduler = *warp.scheduler;
  const bool reuses = std::exchange(scheduler.lastReader, &warp) == &warp;
  Cycle longest = 0, readBy = 0;
  for (unsigned bank = 0; bank < registerBanks; ++bank) {
    const Cycle reads = instruction.bankReads[bank] - (reuses ? instruction.reusedReads[bank] : 0);
    Cycle& freeAt = scheduler.bankFreeAt[bank];
    freeAt = std::max(freeAt, now_) + reads;
    longest = std::max(longest, reads);
    readBy = std::max(readBy, freeAt);
  }
  const Cycle limit = scheduler.slotAt - 1 + std::max(readWindow, cycleOf(instruction.busy));
  const Cycle late = readBy - std::min(readBy, limit);
  if (late != 0) takeSlots(scheduler, late);
  return {instruction.pipe == pipeOf(arch::Unit::Fp64) ? longest : 0, late};
}

/// Keeps the scheduler busy with the instruction that it has just issued.
void Sm::takeSlots(WarpScheduler& scheduler, uint32_t count) {
  const Cycle from = scheduler.slotAt;
  scheduler.slotAt += Cycle{count} * pipeline_.issueClocks;
  scheduler.replays.shut(from - 1, scheduler.slotAt);
}

/// For an instruction that holds its unit from `start`. Returns when its results are ready.
Cycle Sm::takeEffect(Warp& warp, const Event* detail, Cycle start, Tick busy) {
  const Decoded& instruction = *warp.next;
  const Cycle done = start + instruction.latency;
  const auto furtherPasses = [&](uint32_t passes) {
    return std::max(cycleOf(busy - busy / passes), Cycle{passes - 1} * pipeline_.addressLatency);
  };
  switch (instruction.role) {
  case Role::Plain:
  case Role::AsyncWait: break;
  case Role::Access:
  case Role::Relay: return now_ + 1;
  case Role::Constant:
    if (!detail) break;
    return done + readConstants(warp, *detail) - now_ +
           furtherPasses(detail->footprint.passes.taken);
  case Role::Match: return done + (detail ? furtherPasses(detail->value) : 0);
  case Role::Warpgroup: {
    // The warp goes on, and waits for the group that this belongs to.
    const Cycle read = loadStore_.stream(*warp.grid, now_, instruction.access);
    warp.slots[warp.openGroup(slot::productRing)].raise(
        std::max(start + cycleOf(busy), read) + instruction.latency, instruction, WarpState::Gmma);
    return now_ + 1;
  }
  case Role::Fence: warp.flow = {done, WarpState::Membar}; break;
  case Role::Barrier:
    warp.block->barrierAt = std::max(warp.block->barrierAt, done);
    warp.flow = {warp.block->barrierAt, WarpState::Barrier};
    break;
  case Role::ClusterArrive:
    if (Cluster* cluster = warp.block->cluster.get())
      cluster->arrivedAt = std::max(cluster->arrivedAt, done + chip_.micro->banks.clusterLatency);
    break;
  case Role::Sleep:
    if (detail)
      warp.flow = {now_ + cycleOf(Clocks(uncore_.board).nanoseconds(detail->value)),
                   WarpState::Sleeping};
    break;
  }
  return done;
}

/// The cache serves one address at a time. Returns when it has them all.
Cycle Sm::readConstants(Warp& warp, const Event& detail) {
  Ledger& ledger = ledgerOf(*warp.grid);
  const uint32_t passes = detail.footprint.passes.taken;
  Cycle arrival = now_;
  for (const Transaction& read : std::span(warp.transactions).subspan(detail.value, passes))
    arrival = std::max(arrival, lookUp(uncore_.constants, number_, read.line, now_, ledger,
                                       Traffic::ConstantLookups, Traffic::ConstantHits));
  ledger.count(*warp.next, record::Kind::Constant, Count::Passes, passes);
  ledger.count(*warp.next, record::Kind::Constant, Count::Conflicts, passes - 1);
  return arrival;
}

} // namespace heddle::timing
