#include "ir/analysis/definitions.h"
#include "ir/analysis/loops.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <deque>

namespace heddle::ir {
namespace {

void normaliseHeaders(Function& function) {
  const LoopForest forest(function, DominatorTree::dominators(function));
  for (const Loop& loop : forest.loops()) {
    std::vector<BlockId> entries = function.blocks[loop.header].predecessors;
    std::erase_if(entries, [&](BlockId from) { return forest.contains(loop, from); });
    if (entries.size() > 1 || function.blocks[entries.front()].successors.size() > 1)
      splitPredecessors(function, loop.header, entries);
    if (loop.latches.size() > 1) splitPredecessors(function, loop.header, loop.latches);
  }
}

void normaliseExits(Function& function) {
  const LoopForest forest(function, DominatorTree::dominators(function));
  for (BlockId block = function.blocks.size(); block-- > 0;) {
    std::map<const Loop*, std::vector<BlockId>> exits;
    const size_t edges = function.blocks[block].predecessors.size();
    for (const BlockId from : function.blocks[block].predecessors)
      if (const Loop* loop = forest.loopOf(from); loop && !forest.contains(*loop, block))
        exits[loop].push_back(from);
    for (const auto& [loop, sources] : exits)
      if (sources.size() < edges) splitPredecessors(function, block, sources);
  }
}

class LoopCloser {
public:
  explicit LoopCloser(Function& function)
      : function_(function), dominators_(DominatorTree::dominators(function)),
        forest_(function, dominators_), homes_(function.valueCount()) {
    const Definitions definitions(function);
    for (Value value; value.id < homes_.size(); ++value.id)
      homes_[value.id] = definitions.blockOf(value);
  }

  void run() {
    for (BlockId block = 0; block < function_.blocks.size(); ++block)
      for (Instruction& instruction : function_.blocks[block].instructions)
        close(instruction, block);
    for (size_t next = 0; next < phis_.size(); ++next) // The list grows.
      close(phis_[next].first, phis_[next].second);

    std::vector<std::vector<Instruction>> lists(function_.blocks.size());
    for (auto& [phi, block] : phis_) lists[block].push_back(std::move(phi));
    for (BlockId block = 0; block < lists.size(); ++block)
      prepend(function_.blocks[block], std::move(lists[block]));
  }

private:
  void close(Instruction& instruction, BlockId block) {
    size_t position = 0;
    instruction.forEachUse([&](Value& value) {
      const BlockId at =
          instruction.op == Op::Phi ? function_.blocks[block].predecessors[position++] : block;
      while (const Loop* loop = forest_.loopOf(homes_[value.id])) {
        if (forest_.contains(*loop, at)) break;
        value = phiOf(value, gatewayTo(*loop, at));
      }
    });
  }

  /// The first dominator of `block` after `loop`: an exit, or a join of several.
  BlockId gatewayTo(const Loop& loop, BlockId block) {
    std::vector<BlockId>& gateways = gateways_[&loop];
    if (gateways.empty())
      for (const BlockId member : loop.blocks)
        for (const BlockId child : dominators_.children(member))
          if (!forest_.contains(loop, child)) gateways.push_back(child);
    return *std::ranges::find_if(gateways,
                                 [&](BlockId from) { return dominators_.dominates(from, block); });
  }

  Value phiOf(Value value, BlockId block) {
    Value& result = results_[{value, block}];
    if (result) return result;
    result = function_.newValue(function_.bits(value));
    homes_.push_back(block);
    std::vector<Value> sources(function_.blocks[block].predecessors.size(), value);
    phis_.emplace_back(makePhi(function_, result, std::move(sources)), block);
    return result;
  }

  Function& function_;
  const DominatorTree dominators_;
  const LoopForest forest_;
  std::vector<BlockId> homes_; ///< By value, the block that defines it.
  std::map<const Loop*, std::vector<BlockId>> gateways_;
  std::map<std::pair<Value, BlockId>, Value> results_;
  std::deque<std::pair<Instruction, BlockId>> phis_;
};

} // namespace

void normaliseLoops(Function& function) {
  sortBlocks(function);
  normaliseHeaders(function);
  normaliseExits(function);
  sortBlocks(function);
}

void closeLoops(Function& function) { LoopCloser(function).run(); }

} // namespace heddle::ir
