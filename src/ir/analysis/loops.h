#pragma once

#include "ir/analysis/dominators.h"

namespace heddle::ir {

struct Loop {
  BlockId header = noBlock;
  const Loop* parent = nullptr;
  unsigned depth = 1;
  std::vector<BlockId> blocks;  ///< In reverse post-order, those of inner loops included.
  std::vector<BlockId> latches; ///< Sources of the back edges.
};

/// The natural loops of a function.
class LoopForest {
public:
  LoopForest(const Function& function, const DominatorTree& dominators);
  LoopForest(const LoopForest&) = delete;
  LoopForest& operator=(const LoopForest&) = delete;

  /// Outer loops come before those inside them.
  const std::vector<Loop>& loops() const { return loops_; }
  /// The innermost loop around `block`, or null.
  const Loop* loopOf(BlockId block) const { return innermost_[block]; }
  bool contains(const Loop& loop, BlockId block) const;
  /// Targets of retreating edges that are not back edges: cycles with several entries.
  const std::vector<BlockId>& irreducibleEntries() const { return irreducibleEntries_; }

private:
  std::vector<Loop> loops_;
  std::vector<const Loop*> innermost_;
  std::vector<BlockId> irreducibleEntries_;
};

} // namespace heddle::ir
