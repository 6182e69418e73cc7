#pragma once

#include "ir/function.h"

namespace heddle::jit {

/// A function's blocks as a tree whose pre-order is the order of masked execution: the dominator
/// tree, with what follows a loop moved out of it. Every edge but a back edge goes forward in that
/// order, so lanes that part ways meet again at the first block that they share.
///
/// The function's loops must be normalised.
class Structure {
public:
  using NodeId = uint32_t; ///< The position in pre-order.

  /// A block, or a loop. A loop's first child is its header, and the others run after it.
  struct Node {
    ir::BlockId block = 0; ///< The header, for a loop.
    bool isLoop = false;
    bool isHeader = false;
    NodeId parent = 0;
    NodeId end = 0; ///< One past the last descendant.
    /// The header of the innermost loop around this node, or 0.
    NodeId header = 0;
    std::vector<NodeId> children;
  };

  explicit Structure(const ir::Function& function);

  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& operator[](NodeId node) const { return nodes_[node]; }
  NodeId nodeOf(ir::BlockId block) const { return nodeOf_[block]; }
  /// The node that a forward edge to `block` enters: the loop, if `block` is a header.
  NodeId entryOf(ir::BlockId block) const {
    return nodeOf_[block] - (nodes_[nodeOf_[block]].isHeader ? 1 : 0);
  }
  bool contains(NodeId ancestor, NodeId node) const {
    return ancestor <= node && node < nodes_[ancestor].end;
  }
  bool isBackEdge(ir::BlockId from, ir::BlockId to) const {
    return contains(nodeOf(to), nodeOf(from));
  }
  /// Where cycles that are not loops are entered. If there are any, some edges go backward.
  const std::vector<ir::BlockId>& irreducibleEntries() const { return irreducibleEntries_; }

private:
  std::vector<Node> nodes_;
  std::vector<NodeId> nodeOf_;
  std::vector<ir::BlockId> irreducibleEntries_;
};

} // namespace heddle::jit
