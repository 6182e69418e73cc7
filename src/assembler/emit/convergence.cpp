#include "assembler/emit/emit.h"
#include "ir/analysis/loops.h"
#include "ir/edit.h"

#include <algorithm>

namespace heddle::assembler {

using ir::BlockId;
using ir::Op;

namespace {

/// Whether the lanes of a warp may get different results from the same sources.
bool variesByLane(const Step& step) {
  const ir::Operation& operation = step.operation;
  switch (operation.op) {
  case Op::Special: {
    const auto which = operation.modeAs<ir::SpecialRegister>();
    return which <= ir::SpecialRegister::ThreadZ || which == ir::SpecialRegister::Lane;
  }
  case Op::Load:
    return operation.space == ir::Space::Local || operation.space == ir::Space::Generic;
  case Op::Vote:
  case Op::Barrier: return false;
  default: return !isPure(operation.op);
  }
}

/// The blocks where lanes that a branch may have parted meet again.
std::vector<bool> findJoins(const Body& body) {
  const std::vector<ir::Block>& blocks = body.function.blocks;
  const auto postDominators = ir::DominatorTree::postDominators(body.function);
  using Site = std::pair<const ir::Instruction*, BlockId>;
  std::vector<std::vector<Site>> users(body.function.valueCount());
  std::vector<Site> work;
  for (BlockId block = 0; block < blocks.size(); ++block) {
    for (const ir::Instruction& instruction : blocks[block].instructions) {
      instruction.forEachUse(
          [&](ir::Value value) { users[value.id].emplace_back(&instruction, block); });
      if (Body::isCopy(instruction) ||
          std::ranges::any_of(body.formOf(instruction).steps, variesByLane))
        work.emplace_back(&instruction, block);
    }
  }
  std::vector<bool> joins(blocks.size());
  while (!work.empty()) {
    const auto [instruction, block] = work.back();
    work.pop_back();
    for (const ir::Value result : instruction->results) {
      work.insert(work.end(), users[result.id].begin(), users[result.id].end());
      users[result.id].clear();
    }
    const BlockId join = postDominators.parent(block);
    if (instruction->op != Op::Branch || join == ir::noBlock || joins[join]) continue;
    joins[join] = true;
    for (const ir::Instruction& phi : phisOf(blocks[join])) work.emplace_back(&phi, join);
  }
  return joins;
}

/// Whether nothing happens from `block` to the end, or to another join, where lanes meet anyway.
bool isIdle(const Body& body, BlockId block, const std::vector<bool>& joins) {
  for (;;) {
    const ir::Block& at = body.function.blocks[block];
    const Op first = at.instructions[phisOf(at).size()].op;
    if (first != Op::Jump || at.successors[0] <= block) return first == Op::Exit;
    block = at.successors[0];
    if (joins[block]) return true;
  }
}

} // namespace

std::vector<Convergence> findConvergences(const Body& body) {
  const std::vector<bool> joins = findJoins(body);
  const auto dominators = ir::DominatorTree::dominators(body.function);
  const ir::LoopForest forest(body.function, dominators);
  std::vector<Convergence> convergences;
  // Outer regions, which end later, open first.
  for (BlockId join = joins.size(); join-- > 0;) {
    if (!joins[join] || isIdle(body, join, joins)) continue;
    BlockId start = dominators.parent(join);
    while (forest.loopOf(start) && !forest.contains(*forest.loopOf(start), join))
      start = dominators.parent(forest.loopOf(start)->header);
    convergences.push_back({start, join});
  }
  return convergences;
}

} // namespace heddle::assembler
