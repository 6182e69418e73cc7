#include "ir/analysis/dominators.h"
#include "ir/edit.h"
#include "ir/passes/combiner.h"
#include "ir/passes/narrow.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

/// The one value, other than its own result, that a phi merges; none if there are several.
Value soleSource(const Instruction& phi) {
  Value sole;
  for (const Value source : phi.sources) {
    if (source == phi.result() || source == sole) continue;
    if (sole) return {};
    sole = source;
  }
  return sole;
}

/// One walk of the dominator tree. It follows only the edges that can be taken, so a chain of
/// constant branches folds at once.
class Walk {
public:
  explicit Walk(Function& function)
      : function_(function), dominators_(DominatorTree::dominators(function)),
        combiner_(function, dominators_), states_(function.blocks.size()),
        untaken_(function.blocks.size(), noBlock) {}

  /// Returns whether a branch was folded.
  bool run() {
    depthFirst(
        0, [&](BlockId block) -> auto& { return dominators_.children(block); },
        [&](BlockId block, BlockId parent) {
          const bool live = block == 0 || (states_[parent] == State::Live && isEntered(block));
          states_[block] = live ? State::Live : State::Dead;
          if (live) visit(block);
          return true;
        },
        [](BlockId) {});
    combiner_.finish();
    bool folded = false;
    for (BlockId block = 0; block < untaken_.size(); ++block) {
      if (untaken_[block] == noBlock) continue;
      removeEdge(function_, block, untaken_[block]);
      folded = true;
    }
    return folded;
  }

private:
  enum class State : uint8_t { Unvisited, Live, Dead };

  bool mayTake(BlockId from, BlockId to) const {
    return states_[from] != State::Dead && untaken_[from] != to;
  }

  bool isEntered(BlockId block) const {
    return std::ranges::any_of(function_.blocks[block].predecessors, [&](BlockId from) {
      return mayTake(from, block) && !dominators_.dominates(block, from);
    });
  }

  bool forwardPhi(const Instruction& phi, BlockId block) {
    const std::vector<BlockId>& predecessors = function_.blocks[block].predecessors;
    Instruction live{{}, phi.results};
    for (size_t i = 0; i < predecessors.size(); ++i) {
      if (!mayTake(predecessors[i], block)) continue;
      // A source on a retreating edge may be yet to be replaced itself.
      if (states_[predecessors[i]] == State::Unvisited && phi.sources[i] != phi.result() &&
          !function_.isConstant(phi.sources[i]))
        return false;
      live.sources.push_back(combiner_.resolve(phi.sources[i]));
    }
    const Value sole = soleSource(live);
    if (sole) combiner_.replace(phi.result(), sole);
    return static_cast<bool>(sole);
  }

  void foldBranch(Instruction& branch, BlockId block) {
    std::vector<BlockId>& successors = function_.blocks[block].successors;
    Value& condition = branch.sources[0];
    condition = combiner_.resolve(condition);
    if (const Value opposite = combiner_.negated(condition)) {
      condition = opposite;
      std::swap(successors[0], successors[1]);
    }
    if (const auto constant = function_.constantOf(condition)) {
      untaken_[block] = successors[*constant];
      branch = makeJump(branch.location);
    }
  }

  void visit(BlockId block) {
    combiner_.startBlock(block);
    for (Instruction& instruction : std::exchange(function_.blocks[block].instructions, {})) {
      if (instruction.op == Op::Phi && forwardPhi(instruction, block)) continue;
      if (instruction.op == Op::Branch) foldBranch(instruction, block);
      combiner_.add(std::move(instruction));
    }
  }

  Function& function_;
  const DominatorTree dominators_;
  Combiner combiner_;
  std::vector<State> states_;
  std::vector<BlockId> untaken_; ///< By block, the successor that its constant branch avoids.
};

/// Returns whether there were any.
bool removeTrivialPhis(Function& function) {
  std::vector<Value> replacements;
  for (Block& block : function.blocks) {
    const std::span<Instruction> phis = phisOf(block);
    const auto removed = std::ranges::remove_if(phis, [&](const Instruction& phi) {
      const Value sole = soleSource(phi);
      if (!sole) return false;
      replacements.resize(function.valueCount());
      replacements[phi.result().id] = sole;
      return true;
    });
    const auto end = block.instructions.begin() + std::ssize(phis);
    block.instructions.erase(end - std::ssize(removed), end);
  }
  if (!replacements.empty()) replaceUses(function, replacements);
  return !replacements.empty();
}

/// Takes the edge into a block that only jumps straight to its target.
void bypass(Function& function, BlockId id) {
  Block& block = function.blocks[id];
  if (block.instructions.size() != 1 || block.successors.size() != 1 ||
      block.predecessors.size() != 1)
    return;
  const BlockId from = block.predecessors[0], to = block.successors[0];
  Block& source = function.blocks[from];
  const size_t position = function.predecessorIndex(id, to);
  if (std::ranges::count(source.successors, to) == 0) {
    *std::ranges::find(source.successors, id) = to;
    function.blocks[to].predecessors[position] = from;
    block = {};
    return;
  }
  const size_t direct = function.predecessorIndex(from, to);
  for (const Instruction& phi : phisOf(function.blocks[to]))
    if (phi.sources[position] != phi.sources[direct]) return;
  source.terminator() = makeJump(source.terminator().location);
  removeEdge(function, from, id);
  removeEdge(function, id, to);
}

/// Appends to a block those that only it jumps to.
void absorbSuccessors(Function& function, BlockId id) {
  Block& block = function.blocks[id];
  while (block.successors.size() == 1) {
    const BlockId nextId = block.successors[0];
    Block& next = function.blocks[nextId];
    if (next.predecessors.size() != 1 || !phisOf(next).empty()) return;
    block.instructions.pop_back();
    std::ranges::move(next.instructions, std::back_inserter(block.instructions));
    block.successors = std::move(next.successors);
    for (const BlockId to : block.successors)
      function.blocks[to].predecessors[function.predecessorIndex(nextId, to)] = id;
    next = {};
  }
}

} // namespace

void simplify(Function& function) {
  constexpr int roundLimit = 8; // Keeps the time linear; real code settles in two or three.
  sortBlocks(function);
  for (int round = 0; round < roundLimit; ++round) {
    bool changed = Walk(function).run();
    if (changed) sortBlocks(function);
    changed |= removeTrivialPhis(function);
    removeDeadCode(function);
    if (round == 0) changed |= narrowAddresses(function);
    if (!changed) break;
  }
  const size_t blockCount = function.blocks.size();
  for (BlockId block = blockCount; block-- > 0;) bypass(function, block);
  removeTrivialPhis(function);
  for (BlockId block = 0; block < blockCount; ++block) absorbSuccessors(function, block);
  sortBlocks(function);
  if (function.blocks.size() != blockCount) removeDeadCode(function);
}

} // namespace heddle::ir
