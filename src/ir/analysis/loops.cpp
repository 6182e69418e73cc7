#include "ir/analysis/loops.h"

#include <numeric>

namespace heddle::ir {

LoopForest::LoopForest(const Function& function, const DominatorTree& dominators)
    : innermost_(function.blocks.size()) {
  const std::vector<BlockId> order = reversePostOrder(function);
  std::vector<uint32_t> rank(function.blocks.size(), noBlock);
  for (uint32_t i = 0; i < order.size(); ++i) rank[order[i]] = i;

  for (const BlockId block : order) {
    Loop loop{.header = block};
    bool isIrreducible = false;
    for (const BlockId from : function.blocks[block].predecessors) {
      if (rank[from] == noBlock || rank[from] < rank[block]) continue;
      if (dominators.dominates(block, from))
        loop.latches.push_back(from);
      else
        isIrreducible = true;
    }
    if (isIrreducible) irreducibleEntries_.push_back(block);
    if (!loop.latches.empty()) loops_.push_back(std::move(loop));
  }

  // Inner loops first; each then collapses into its header, so a block is walked once.
  std::vector<BlockId> collapsed(function.blocks.size());
  std::iota(collapsed.begin(), collapsed.end(), 0);
  const auto find = [&](BlockId block) {
    while (collapsed[block] != block) block = collapsed[block] = collapsed[collapsed[block]];
    return block;
  };
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    innermost_[loop->header] = &*loop;
    for (std::vector<BlockId> work = loop->latches; !work.empty();) {
      const BlockId block = find(work.back());
      work.pop_back();
      if (block == loop->header || rank[block] == noBlock) continue;
      collapsed[block] = loop->header;
      if (innermost_[block])
        loops_[innermost_[block] - loops_.data()].parent = &*loop;
      else
        innermost_[block] = &*loop;
      const auto& predecessors = function.blocks[block].predecessors;
      work.insert(work.end(), predecessors.begin(), predecessors.end());
    }
  }

  for (Loop& loop : loops_)
    if (loop.parent) loop.depth = loop.parent->depth + 1;
  for (const BlockId block : order)
    for (const Loop* loop = innermost_[block]; loop; loop = loop->parent)
      loops_[loop - loops_.data()].blocks.push_back(block);
}

bool LoopForest::contains(const Loop& loop, BlockId block) const {
  const Loop* around = block < innermost_.size() ? innermost_[block] : nullptr;
  while (around && around->depth > loop.depth) around = around->parent;
  return around == &loop;
}

} // namespace heddle::ir
