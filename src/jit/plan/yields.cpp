#include "ir/analysis/definitions.h"
#include "ir/analysis/loops.h"
#include "ir/analysis/observers.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "jit/plan/idle_rounds.h"
#include "jit/plan/rewrite.h"
#include "jit/plan/waits.h"

#include <algorithm>
#include <unordered_set>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;

namespace {

/// The `detail` of a call whose callees cannot see what other threads do.
constexpr uint64_t seesNothing = 1;

/// A listener says so of a probe whose results only label other values.
bool isPassiveProbe(const Instruction& instruction) {
  return instruction.op == Op::Probe && instruction.cache == ir::CacheHint::ReadOnly;
}

bool observes(const Instruction& instruction) {
  if (isCall(instruction)) return instruction.detail != seesNothing;
  return !isPassiveProbe(instruction) && mayObserve(instruction, !instruction.results.empty());
}

bool doesWork(const Instruction& instruction) {
  if (instruction.op == Op::Atomic) return instruction.results.empty();
  return instruction.op == Op::Store || isCall(instruction);
}

bool readsMutableState(const Instruction& instruction) {
  if (instruction.op == Op::Load &&
      (instruction.space == ir::Space::Param || instruction.space == ir::Space::Const))
    return false;
  return !isPure(instruction.op) && instruction.op != Op::Phi && !isPassiveProbe(instruction) &&
         info(instruction.op).family != ir::Family::Warp && instruction.op != Op::Barrier;
}

/// Whether another thread, or a later round of a loop, could tell that it has run.
bool leavesTrace(const Instruction& instruction) {
  const ir::Family family = info(instruction.op).family;
  if (family == ir::Family::Async || family == ir::Family::Texture)
    return !ir::isRemovable(instruction);
  return instruction.op == Op::Store || instruction.op == Op::Atomic ||
         instruction.op == Op::HostCall || instruction.op == Op::Trap || isCall(instruction);
}

/// What decides, within a loop, where its threads go.
struct Dependences {
  bool onState = false;
  bool onTime = false; ///< Or on anything else that may change by itself.
  std::vector<Carried> carried;
};

class WaitFinder {
public:
  explicit WaitFinder(const ir::Function& function)
      : function_(function), dominators_(ir::DominatorTree::dominators(function)),
        loops_(function, dominators_), definitions_(function) {}

  const ir::LoopForest& loops() const { return loops_; }

  bool has(const ir::Loop& loop, bool (*test)(const Instruction&)) const {
    return std::ranges::any_of(loop.blocks, [&](BlockId block) {
      return std::ranges::any_of(function_.blocks[block].instructions, test);
    });
  }

  /// The blocks that the loop is left for, each with the block that it is left from.
  std::vector<std::pair<BlockId, BlockId>> exitsOf(const ir::Loop& loop) const {
    std::vector<std::pair<BlockId, BlockId>> exits;
    for (const BlockId block : loop.blocks)
      for (const BlockId next : function_.blocks[block].successors)
        if (!loops_.contains(loop, next)) exits.emplace_back(next, block);
    return exits;
  }

  /// Any exit counts, since a loop that also counts its rounds may be a wait with a time-out.
  bool mayWait(const ir::Loop& loop) const {
    const auto exits = exitsOf(loop);
    if (exits.empty()) return true;
    if (has(loop, observes))
      return !isEveryRound(loop, exits) || dependencesOf(loop, false).onState;
    // Each round that changes nothing decides as the first did, so the loop may well be endless.
    const Dependences dependences = dependencesOf(loop, false);
    return dependences.carried.empty() && !(dependences.onState && has(loop, leavesTrace));
  }

  /// With `ofTraces`, also what decides which traces they leave.
  Dependences dependencesOf(const ir::Loop& loop, bool ofTraces) const {
    std::vector<ir::Value> pending, conditions;
    const auto exits = exitsOf(loop);
    for (const auto& [next, block] : exits)
      pending.push_back(function_.blocks[block].terminator().sources[0]);
    bool pathMatters = !isEveryRound(loop, exits);
    for (const BlockId id : loop.blocks) {
      for (const Instruction& instruction : function_.blocks[id].instructions) {
        if (instruction.op == Op::Branch) conditions.push_back(instruction.sources[0]);
        if (!ofTraces || !leavesTrace(instruction)) continue;
        pathMatters |= !dominators_.dominates(id, loop.latches[0]);
        if (mayChangeNothing(instruction))
          pending.insert(pending.end(), instruction.sources.begin(), instruction.sources.end());
      }
    }

    Dependences dependences;
    const size_t latch = function_.predecessorIndex(loop.latches[0], loop.header);
    std::unordered_set<uint32_t> seen;
    while (!pending.empty() || (pathMatters && !conditions.empty())) {
      if (pending.empty()) pending = std::exchange(conditions, {});
      const ir::Value value = pending.back();
      pending.pop_back();
      const Instruction* definition = definitions_.of(value);
      const BlockId block = definitions_.blockOf(value);
      if (!definition || !loops_.contains(loop, block) || !seen.insert(value.id).second) continue;
      dependences.onState |= readsMutableState(*definition);
      dependences.onTime |= readsMutableState(*definition) && !isAccess(definition->op);
      pending.insert(pending.end(), definition->sources.begin(), definition->sources.end());
      if (definition->op != Op::Phi) continue;
      pathMatters |= block != loop.header;
      if (block == loop.header) dependences.carried.push_back({value, definition->sources[latch]});
    }
    return dependences;
  }

  /// Whether it is worth telling its idle rounds from the others.
  bool mayIdle(const ir::Loop& loop) const {
    constexpr size_t mostBlocks = 48, mostTraces = 6;
    size_t traces = 0;
    for (const BlockId block : loop.blocks) {
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        if (mayChangeNothing(instruction))
          ++traces;
        else if (leavesTrace(instruction) && dominators_.dominates(block, loop.latches[0]))
          return false;
      }
    }
    return loop.blocks.size() <= mostBlocks && traces <= mostTraces;
  }

  /// Where its lanes are sure to meet under a reconvergence stack. Lanes of different rounds of an
  /// outer loop share its regions, so that must hold them together.
  std::optional<BlockId> rejoinOf(const ir::Loop& loop) const {
    for (const ir::Loop* outer = loop.parent; outer; outer = outer->parent)
      if (!dominators_.dominates(loop.header, outer->latches[0])) return std::nullopt;
    const auto exits = exitsOf(loop);
    if (exits.size() != 1 || function_.blocks[exits[0].first].instructions[0].op == Op::Exit)
      return std::nullopt;
    return exits[0].first;
  }

private:
  bool isEveryRound(const ir::Loop& loop,
                    std::span<const std::pair<BlockId, BlockId>> exits) const {
    return std::ranges::all_of(exits, [&](const auto& exit) {
      return dominators_.dominates(exit.second, loop.latches[0]);
    });
  }

  const ir::Function& function_;
  ir::DominatorTree dominators_;
  ir::LoopForest loops_;
  ir::Definitions definitions_;
};

struct Wait {
  const ir::Loop* loop;
  YieldKind kind;
  std::optional<std::vector<Carried>> carried; ///< If some rounds may be idle.
  std::optional<BlockId> rejoin;
  ir::Value isBusy;
};

std::vector<Wait> findWaits(const WaitFinder& finder) {
  std::vector<Wait> waits;
  for (const ir::Loop& loop : finder.loops().loops()) {
    if (!finder.mayWait(loop)) continue;
    Wait& wait = waits.emplace_back(
        Wait{&loop, finder.has(loop, doesWork) ? YieldKind::Poll : YieldKind::Spin});
    wait.rejoin = finder.rejoinOf(loop);
    if (Dependences all = finder.dependencesOf(loop, true); !all.onTime && finder.mayIdle(loop))
      wait.carried = std::move(all.carried);
  }
  return waits;
}

/// Where it looks for what it waits for, in the source function that has the loop.
ir::Location placeOf(const ir::Function& function, const ir::Loop& loop) {
  const ir::Location end = function.blocks[loop.latches[0]].terminator().location;
  for (const BlockId block : loop.blocks) {
    for (const Instruction& instruction : function.blocks[block].instructions) {
      if (!isAccess(instruction.op) || !observes(instruction)) continue;
      ir::Location place = instruction.location;
      while (place.inlinedAt != 0 && place.inlinedAt != end.inlinedAt)
        place = function.inlineSites[place.inlinedAt - 1];
      return place;
    }
  }
  return end;
}

} // namespace

void markBlindCalls(ir::Kernel& kernel) {
  const auto sees = [](const Instruction& instruction) {
    using enum ir::Space;
    const ir::Space space = instruction.space;
    if (instruction.op == Op::Load && instruction.cache != ir::CacheHint::ReadOnly)
      return space != Local && space != Param && space != Const;
    return !isCall(instruction) && (observes(instruction) || instruction.op == Op::HostCall);
  };
  for (const ir::Kernel::Routine& routine : kernel.functions)
    if (!routine.declaration.isKernel && anyInstruction(routine.code, sees)) return;
  for (ir::Kernel::Routine& routine : kernel.functions)
    for (ir::Block& block : routine.code.blocks)
      for (Instruction& instruction : block.instructions)
        if (isCall(instruction)) instruction.detail = seesNothing;
}

void insertYields(ir::Function& function, bool isLockstep) {
  const WaitFinder finder(function);
  std::vector<Wait> waits = findWaits(finder);
  for (Wait& wait : waits)
    if (wait.carried)
      wait.isBusy = findBusyRounds(function, *wait.loop, *wait.carried, leavesTrace);

  const auto yieldAtStart = [&](BlockId block, const ir::Operation& yield) {
    ir::insert(function.blocks[block], phisOf(function.blocks[block]).size(), {{yield}});
  };
  // A cycle with several entries is too rare to look into.
  if (anyInstruction(function, observes))
    for (const BlockId entry : finder.loops().irreducibleEntries())
      yieldAtStart(entry, {.op = Op::Yield});
  for (const Wait& wait : waits) {
    const uint32_t number = wait.loop->header;
    BlockId block = wait.loop->latches[0];
    Instruction yield{{.op = Op::Yield, .mode = ir::asMode(wait.kind), .index = number}};
    yield.location = placeOf(function, *wait.loop);
    if (wait.isBusy) yield.sources = {wait.isBusy};
    if (function.blocks[block].successors.size() > 1)
      block = ir::splitEdge(function, block, wait.loop->header);
    insertBeforeTerminator(function.blocks[block], {yield});
    if (isLockstep && wait.rejoin)
      yieldAtStart(*wait.rejoin,
                   {.op = Op::Yield, .mode = ir::asMode(YieldKind::Rejoin), .index = number});
  }
  if (std::ranges::any_of(waits, [](const Wait& wait) { return bool(wait.isBusy); }))
    ir::closeLoops(function);
}

} // namespace heddle::jit
