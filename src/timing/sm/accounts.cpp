// What an SM records of each issue.
#include "timing/sm/sm.h"

namespace heddle::timing {

using record::Count;
using record::WarpState;

void Sm::countIssue(const Warp& warp, const Event* detail, Ledger& ledger) {
  const Decoded& instruction = *warp.next;
  const uint32_t lanesOn = detail                             ? detail->lanes
                           : instruction.role == Role::Access ? 0
                                                              : warp.lanes;
  record::Counts& counts = ledger.instructions[instruction.index].counts;
  counts[Count::Executed] += instruction.issues;
  counts[Count::Threads] += uint64_t{countLanes(warp.lanes)} * instruction.issues;
  counts[Count::ThreadsOn] += uint64_t{countLanes(lanesOn)} * instruction.issues;
  if (instruction.kind == record::Kind::Branch)
    counts[Count::Divergent] += lanesOn != 0 && lanesOn != warp.lanes;
}

/// Gives a state to each of the warp's cycles up to this issue.
void Sm::account(Warp& warp, Ledger& ledger, record::Issue* traced) {
  if (warp.accountedTo > now_) return; // The second of a pair.
  const Decoded& instruction = *warp.next;
  std::vector<record::InstructionCounters>& counters = ledger.instructions;
  record::WarpCycles& states = counters[instruction.index].states;
  const auto spend = [&](WarpState state, Cycle until) __attribute__((always_inline)) {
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
    grid.record.firstIssue = now_ - grid.record.start;
    grid.windowStart = now_ + std::min(grid.pipelineStart, never);
    grid.windowEnd = grid.windowStart + std::min(grid.pipelineCycles, never);
  }
  if (now_ < grid.windowStart || std::min(now_, warp.accountedTo) >= grid.windowEnd) return nullptr;
  return &grid.record.pipeline.emplace_back(record::Issue{.cycle = now_ - grid.record.start,
                                                          .block = warp.block->index,
                                                          .instruction = warp.next->index,
                                                          .lanes = warp.lanes,
                                                          .warp = warp.number,
                                                          .scheduler = warp.scheduler->number});
}

} // namespace heddle::timing
