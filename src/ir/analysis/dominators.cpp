#include "ir/analysis/dominators.h"

#include <algorithm>
#include <numeric>

namespace heddle::ir {
namespace {

/// Later blocks are searched first, so that a reverse post-order keeps the source's order.
Graph graphOf(const Function& function) {
  Graph graph;
  graph.reserve(function.blocks.size() + 1);
  for (const Block& block : function.blocks)
    std::ranges::sort(graph.emplace_back(block.successors), std::greater{});
  return graph;
}

/// The forest of Lengauer and Tarjan, over preorder numbers, with path compression.
class SemidominatorForest {
public:
  explicit SemidominatorForest(const std::vector<uint32_t>& parents)
      : ancestor_(parents), least_(parents.size()) {
    std::iota(least_.begin(), least_.end(), 0);
  }

  void link(uint32_t node, uint32_t semidominator) { least_[node] = semidominator; }

  /// The least semidominator on the path up from `node`, when all above `current` are linked.
  uint32_t evaluate(uint32_t node, uint32_t current) {
    for (uint32_t at = node; ancestor_[at] > current; at = ancestor_[at]) path_.push_back(at);
    for (; !path_.empty(); path_.pop_back()) {
      const uint32_t at = path_.back();
      least_[at] = std::min(least_[at], least_[ancestor_[at]]);
      ancestor_[at] = ancestor_[ancestor_[at]];
    }
    return least_[node];
  }

private:
  std::vector<uint32_t> ancestor_, least_, path_;
};

} // namespace

std::vector<BlockId> reversePostOrder(const Function& function) {
  std::vector<BlockId> order;
  std::vector<bool> marked(function.blocks.size());
  appendPostOrder(graphOf(function), 0, marked, order);
  std::ranges::reverse(order);
  return order;
}

// Semi-NCA, from Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems".
DominatorTree::DominatorTree(const Graph& graph, uint32_t root, size_t blockCount)
    : parent_(graph.size(), noBlock), children_(graph.size()), enter_(graph.size(), ~0U),
      leave_(graph.size(), 0) {
  std::vector<uint32_t> number(graph.size(), noBlock), nodes, dominator, postOrder;
  depthFirst(
      root, [&](uint32_t node) -> auto& { return graph[node]; },
      [&](uint32_t node, uint32_t parent) {
        if (number[node] != noBlock) return false;
        number[node] = nodes.size();
        nodes.push_back(node);
        dominator.push_back(number[parent]);
        return true;
      },
      [&](uint32_t node) { postOrder.push_back(node); });

  const Graph predecessors = reversed(graph);
  SemidominatorForest forest(dominator);
  std::vector<uint32_t> semidominator = dominator;
  for (uint32_t at = nodes.size() - 1; at > 0; --at) {
    for (const uint32_t from : predecessors[nodes[at]])
      if (number[from] != noBlock)
        semidominator[at] = std::min(semidominator[at], forest.evaluate(number[from], at));
    forest.link(at, semidominator[at]);
  }
  for (uint32_t at = 1; at < nodes.size(); ++at)
    while (dominator[at] > semidominator[at]) dominator[at] = dominator[dominator[at]];

  for (auto node = postOrder.rbegin() + 1; node != postOrder.rend(); ++node) {
    const uint32_t parent = nodes[dominator[number[*node]]];
    children_[parent].push_back(*node);
    if (parent < blockCount) parent_[*node] = parent;
  }
  uint32_t time = 0;
  depthFirst(
      root, [&](uint32_t node) -> auto& { return children_[node]; },
      [&](uint32_t node, uint32_t) { return (enter_[node] = ++time) != 0; },
      [&](uint32_t node) { leave_[node] = ++time; });
}

DominatorTree DominatorTree::dominators(const Function& function) {
  return {graphOf(function), 0, function.blocks.size()};
}

DominatorTree DominatorTree::postDominators(const Function& function) {
  const auto exit = static_cast<uint32_t>(function.blocks.size());
  Graph graph = reversed(graphOf(function));
  std::vector<uint32_t> ends, unused;
  std::vector<bool> marked(exit);
  const auto addEnd = [&](BlockId block) {
    ends.push_back(block);
    appendPostOrder(graph, block, marked, unused);
  };
  for (BlockId block = 0; block < exit; ++block)
    if (function.blocks[block].successors.empty()) addEnd(block);
  // What is left never ends; the last block of each endless loop stands for its exit.
  const std::vector<BlockId> order = reversePostOrder(function);
  for (auto block = order.rbegin(); block != order.rend(); ++block)
    if (!marked[*block]) addEnd(*block);
  graph.push_back(std::move(ends));
  return {graph, exit, exit};
}

} // namespace heddle::ir
