// What an instruction means can depend on the code around it.
#include "sass/routine.h"

#include "ir/analysis/observers.h"
#include "support/error.h"

#include <algorithm>
#include <set>

namespace heddle::sass {
namespace {

using ir::Op;
using Kind = Transfer::Kind;

/// Lifts a run of instructions, until it ends or joins others. Adds where it may jump.
void liftFrom(uint32_t address, Setting setting, Routine& routine, std::vector<uint32_t>& pending) {
  bool isConverged = false; // It is on the quick side of a BRA.DIV.
  for (; !routine.contains(address); address += instructionBytes) {
    const Line line = setting.listing.at(address);
    isConverged &= !line.isLabelled;
    if (line.isLabelled || line.opcode() == "BSYNC")
      setting.members = isConverged ? std::optional(hidden::converged) : std::nullopt;
    const Lifted& lifted = routine[address] = build(line, setting, handle);
    if (lifted.transfer.kind == Kind::Jump)
      std::ranges::copy(lifted.transfer.targets, std::back_inserter(pending));
    if (!lifted.goesOn()) return;
    const bool waits = lifted.hasStep(Op::WarpSync);
    if (waits && !lifted.isConditional()) {
      setting.members = lifted.instruction.results.front();
      isConverged |= setting.members == hidden::converged;
    } else if (waits || lifted.transfer.kind != Kind::None) {
      setting.members.reset();
      isConverged = false;
    }
  }
}

/// A volatile load of shared memory looks like any other. Take it for one in a loop with no
/// barrier, if the loop yields or never moves its address: a plain one would have been hoisted.
void markPolls(Routine& routine, Setting setting, uint32_t first, uint32_t last) {
  const auto loop = std::ranges::subrange(routine.lower_bound(first), routine.upper_bound(last));
  std::set<assembler::Register> written;
  bool yields = false;
  for (const auto& [address, lifted] : loop) {
    if (lifted.hasStep(Op::Barrier)) return;
    yields |= lifted.line.opcode() == "YIELD";
    written.insert(lifted.instruction.results.begin(), lifted.instruction.results.end());
  }
  setting.polls = true;
  for (auto& [address, lifted] : loop)
    if (lifted.line.opcode() == "LDS" &&
        (yields || std::ranges::none_of(lifted.instruction.sources,
                                        [&](auto name) { return written.contains(name); })))
      lifted = build(lifted.line, setting, handle);
}

/// The JIT may take a loop around such a step for a wait, and let other lanes go ahead.
bool observes(const assembler::Step& step) {
  return mayObserve(step.operation, !step.results.empty());
}

/// The BSYNC at which the lanes that pass `start` must wait for each other, if there is one. They
/// need not where the hardware lets them pass, nor where the JIT keeps them together by itself.
Lifted* findMeeting(Routine& routine, const Lifted& start) {
  const auto isOwn = [&](const Line& line) {
    return !line.operands.empty() && line.operands.back() == start.line.operands.front();
  };
  Lifted* meeting = nullptr;
  bool loops = false, looksLikeWaiting = false;
  std::set<uint32_t> seen;
  for (std::vector pending{start.next()}; !pending.empty();) {
    Lifted& lifted = routine.at(pending.back());
    pending.pop_back();
    if (!seen.insert(lifted.line.address).second) continue;
    const std::string_view opcode = lifted.line.opcode();
    if (opcode == "BSYNC" && isOwn(lifted.line)) {
      if (meeting || lifted.instruction.guard) return nullptr;
      meeting = &lifted;
      continue;
    }
    if (&lifted == &start || opcode == "YIELD" || (opcode == "BREAK" && isOwn(lifted.line)) ||
        lifted.transfer.kind == Kind::Return || lifted.hasStep(Op::Barrier) ||
        (opcode != "BSYNC" && lifted.hasStep(Op::WarpSync)))
      return nullptr;
    looksLikeWaiting |= std::ranges::any_of(lifted.instruction.steps, observes);
    if (lifted.goesOn()) pending.push_back(lifted.next());
    if (lifted.transfer.kind != Kind::Jump) continue;
    for (const uint32_t target : lifted.transfer.targets) {
      loops |= target <= lifted.line.address;
      pending.push_back(target);
    }
  }
  return loops && looksLikeWaiting ? meeting : nullptr;
}

} // namespace

bool Lifted::isConditional() const { return instruction.guard || hasStep(Op::Branch); }

bool Lifted::goesOn() const {
  return transfer.kind == Kind::None || transfer.kind == Kind::Call || isConditional();
}

bool Lifted::hasStep(Op op) const {
  if (line.opcode() == "NOP") return false; // Its steps neither wait for lanes nor reveal them.
  return std::ranges::any_of(instruction.steps,
                             [&](const assembler::Step& step) { return step.operation.op == op; });
}

Routine liftRoutine(const Setting& setting, uint32_t entry) {
  Routine routine;
  for (std::vector pending{entry}; !pending.empty();) {
    const uint32_t start = pending.back();
    pending.pop_back();
    liftFrom(start, setting, routine, pending);
  }
  for (const auto& [address, lifted] : routine)
    if (lifted.transfer.kind == Kind::Jump)
      for (const uint32_t target : lifted.transfer.targets)
        if (target <= address) markPolls(routine, setting, target, address);
  return routine;
}

void keepLanesTogether(Routine& routine, const Setting& setting) {
  if (std::ranges::none_of(routine,
                           [](const auto& entry) { return entry.second.hasStep(Op::ActiveMask); }))
    return;
  for (auto& [address, start] : routine) {
    if (start.line.opcode() != "BSSY" || start.line.operands.empty() || start.instruction.guard)
      continue;
    Lifted* meeting = findMeeting(routine, start);
    if (!meeting || meeting->hasStep(Op::WarpSync)) continue;
    const assembler::Register lanes = hidden::parted(address);
    start = build(start.line, setting, [&](Statement& s) {
      handle(s);
      s.write(lanes, activeLanes(s));
    });
    *meeting = build(meeting->line, setting, [&](Statement& s) {
      handle(s);
      s.emit({.op = Op::WarpSync}, {}, {s.read(lanes)});
    });
  }
}

Lifted build(const Line& line, const Setting& setting,
             const std::function<void(Statement&)>& steps) try {
  Statement statement(line, setting);
  steps(statement);
  return {line, std::move(statement.instruction), std::move(statement.transfer)};
} catch (const Error& error) {
  fail("cannot execute `{}` at offset {:#06x} of {}: {}", line.text, line.offset, line.section,
       error.what());
}

} // namespace heddle::sass
