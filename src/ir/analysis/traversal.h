#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace heddle::ir {

/// Edges of a graph by node.
using Graph = std::vector<std::vector<uint32_t>>;

/// A depth-first search without recursion. `enter(node, parent)` says whether to descend, and so
/// keeps the marks; the root is its own parent. `leave(node)` follows each descent.
template <class Successors, class Enter, class Leave>
void depthFirst(uint32_t root, Successors&& successors, Enter&& enter, Leave&& leave) {
  std::vector<std::pair<uint32_t, size_t>> stack;
  if (enter(root, root)) stack.emplace_back(root, 0);
  while (!stack.empty()) {
    const auto [node, position] = stack.back();
    const auto& next = successors(node);
    if (position == next.size()) {
      leave(node);
      stack.pop_back();
      continue;
    }
    ++stack.back().second;
    if (enter(next[position], node)) stack.emplace_back(next[position], 0);
  }
}

/// Marks the unmarked nodes that `root` reaches, and appends them to `order` in post-order.
inline void appendPostOrder(const Graph& graph, uint32_t root, std::vector<bool>& marked,
                            std::vector<uint32_t>& order) {
  depthFirst(
      root, [&](uint32_t node) -> auto& { return graph[node]; },
      [&](uint32_t node, uint32_t) { return !marked[node] && (marked[node] = true); },
      [&](uint32_t node) { order.push_back(node); });
}

inline Graph reversed(const Graph& graph) {
  Graph result(graph.size());
  for (uint32_t from = 0; from < graph.size(); ++from)
    for (const uint32_t to : graph[from]) result[to].push_back(from);
  return result;
}

} // namespace heddle::ir
