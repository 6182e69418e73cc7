#include "jit/runtime/block_runner.h"

#include "jit/runtime/atomics_gate.h"

#include <chrono>
#include <utility>

namespace heddle::jit {

bool BlockRunner::run(const Program& program, uint64_t first, uint64_t count) {
  const Launch& launch = state_.launch();
  Tactics offered = program.layout().tactics;
  // With one worker, atomics keep their order from run to run.
  if (launch.workers == 1 && program.layout().updatesGlobalMemory)
    for (const Tactic tactic : scalarTactics) offered.remove(tactic);
  if (program.forcedTactic() || !offered.offersChoice()) {
    const Tuner::Slice all{program.forcedTactic().value_or(Tactic::Plain), count};
    return count == 0 || runSlice(program, first, all).has_value();
  }

  Entry& entry = entryOf(program);
  for (const uint64_t end = first + count; first < end;) {
    Tactics hopeful = offered;
    if (!entry.isBoundByLocks) hopeful.remove(Tactic::Exclusive);
    const Tuner::Slice slice = entry.tuner.next(hopeful, end - first, launch.grid.volume());
    const std::optional<double> cost = runSlice(program, first, slice);
    if (!cost) return false;
    entry.tuner.report(slice, *cost);
    first += slice.blocks;

    constexpr double mostPerLock = 15; // Nanoseconds.
    const double locks = mostPerLock * static_cast<double>(std::exchange(state_.lockedUpdates, 0));
    if (slice.tactic == Tactic::Plain)
      entry.isBoundByLocks = locks > *cost * (1 - 1.0 / launch.workers);
  }
  return true;
}

BlockRunner::Entry& BlockRunner::entryOf(const Program& program) {
  constexpr size_t remembered = 64;
  entries_.resize(remembered);
  Entry& entry = entries_[program.id() % remembered];
  if (entry.programId != program.id()) entry = {program.id()};
  return entry;
}

std::optional<double> BlockRunner::runSlice(const Program& program, uint64_t first,
                                            Tuner::Slice slice) {
  using Clock = std::chrono::steady_clock;
  using enum AtomicsGate::Claim;
  const Program& code = program.codeFor(slice.tactic);
  if (&code != &state_.program()) state_.bind(code, state_.launch());
  const bool wantsGate = slice.tactic == Tactic::Exclusive;
  const AtomicsGate gate(wantsGate ? Exclusive : code.layout().updatesGlobalMemory ? Shared : None);
  state_.tactic = wantsGate && !gate.isExclusive() ? Tactic::Plain : slice.tactic;
  state_.moveTo(first);

  const auto start = Clock::now();
  const bool isFinished = state_.attempt([&] { code.blocks()(&state_, slice.blocks); });
  if (slice.tactic == Tactic::Streaming) __builtin_ia32_sfence();
  if (!isFinished) return std::nullopt;
  const std::chrono::duration<double, std::nano> time = Clock::now() - start;
  return time.count() * (wantsGate ? state_.launch().workers : 1);
}

} // namespace heddle::jit
