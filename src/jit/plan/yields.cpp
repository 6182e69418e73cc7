#include "ir/analysis/definitions.h"
#include "ir/analysis/loops.h"
#include "ir/edit.h"
#include "jit/plan/rewrite.h"
#include "jit/plan/waits.h"

#include <algorithm>
#include <unordered_set>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;

namespace {

/// Whether an instruction is how programs look at what changes behind a thread's back.
bool observes(const Instruction& instruction) {
  switch (instruction.op) {
  case Op::Load:
    return instruction.order != ir::Order::Weak || instruction.cache == ir::CacheHint::Global ||
           instruction.cache == ir::CacheHint::Uncached;
  case Op::Atomic:
  case Op::Probe: return !instruction.results.empty();
  case Op::Clock:
  case Op::Fence:
  case Op::Sleep:
  case Op::ClusterWait:
  case Op::Call:
  case Op::CallIndirect: return true;
  default: return false;
  }
}

bool doesWork(const Instruction& instruction) {
  if (instruction.op == Op::Atomic) return instruction.results.empty();
  return instruction.op == Op::Store || isCall(instruction);
}

bool readsMutableState(const Instruction& instruction) {
  if (instruction.op == Op::Load &&
      (instruction.space == ir::Space::Param || instruction.space == ir::Space::Const))
    return false;
  return !isPure(instruction.op) && instruction.op != Op::Phi &&
         info(instruction.op).family != ir::Family::Warp && instruction.op != Op::Barrier;
}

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

  /// Any exit counts, since a loop that also counts its rounds may be a wait with a time-out.
  bool exitDependsOnState(const ir::Loop& loop) const {
    std::vector<ir::Value> pending, conditions;
    for (const BlockId id : loop.blocks) {
      const ir::Block& block = function_.blocks[id];
      if (block.terminator().op != Op::Branch) continue;
      conditions.push_back(block.terminator().sources[0]);
      if (std::ranges::all_of(block.successors,
                              [&](BlockId next) { return loops_.contains(loop, next); }))
        continue;
      pending.push_back(conditions.back());
      if (!dominators_.dominates(id, loop.latches[0])) return true;
    }
    if (pending.empty()) return true;

    std::unordered_set<uint32_t> seen;
    while (!pending.empty()) {
      const ir::Value value = pending.back();
      pending.pop_back();
      const Instruction* definition = definitions_.of(value);
      const BlockId block = definitions_.blockOf(value);
      if (!definition || !loops_.contains(loop, block) || !seen.insert(value.id).second) continue;
      if (readsMutableState(*definition)) return true;
      pending.insert(pending.end(), definition->sources.begin(), definition->sources.end());
      if (definition->op == Op::Phi && block != loop.header) { // It depends on the way taken.
        pending.insert(pending.end(), conditions.begin(), conditions.end());
        conditions.clear();
      }
    }
    return false;
  }

private:
  const ir::Function& function_;
  ir::DominatorTree dominators_;
  ir::LoopForest loops_;
  ir::Definitions definitions_;
};

} // namespace

void insertYields(ir::Function& function) {
  std::vector<std::pair<const ir::Loop*, bool>> yields;
  const WaitFinder finder(function);
  for (const ir::Loop& loop : finder.loops().loops())
    if (finder.has(loop, observes) && finder.exitDependsOnState(loop))
      yields.emplace_back(&loop, !finder.has(loop, doesWork));

  // A cycle with several entries is too rare to look into.
  if (anyInstruction(function, observes)) {
    for (const BlockId entry : finder.loops().irreducibleEntries())
      ir::insert(function.blocks[entry], phisOf(function.blocks[entry]).size(),
                 {{{.op = Op::Yield}}});
  }
  for (const auto& [loop, onlySpins] : yields) {
    BlockId block = loop->latches[0];
    const ir::Location location = function.blocks[block].terminator().location;
    if (function.blocks[block].successors.size() > 1)
      block = ir::splitEdge(function, block, loop->header);
    insertBeforeTerminator(function.blocks[block],
                           {{{.op = Op::Yield, .mode = onlySpins}, {}, {}, {}, location}});
  }
}

} // namespace heddle::jit
