#pragma once

#include "ir/analysis/traversal.h"
#include "ir/function.h"

namespace heddle::ir {

/// The reachable blocks, each before its successors except along retreating edges.
std::vector<BlockId> reversePostOrder(const Function& function);

class DominatorTree {
public:
  static DominatorTree dominators(const Function& function);
  /// Over a virtual exit that follows every block without successors, and every endless loop.
  static DominatorTree postDominators(const Function& function);

  /// `noBlock` for the entry, or for a block that only the virtual exit post-dominates.
  BlockId parent(BlockId block) const { return parent_[block]; }
  /// In reverse post-order.
  const std::vector<BlockId>& children(BlockId block) const { return children_[block]; }
  /// In constant time. A block dominates itself.
  bool dominates(BlockId a, BlockId b) const {
    return enter_[a] <= enter_[b] && leave_[b] <= leave_[a];
  }

private:
  /// Nodes from `blockCount` on are virtual.
  DominatorTree(const Graph& graph, uint32_t root, size_t blockCount);

  std::vector<BlockId> parent_;
  std::vector<std::vector<BlockId>> children_;
  std::vector<uint32_t> enter_, leave_;
};

} // namespace heddle::ir
