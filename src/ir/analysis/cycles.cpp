#include "ir/analysis/cycles.h"

#include <algorithm>

namespace heddle::ir {

// Kosaraju's algorithm.
std::vector<bool> findCycles(const Graph& graph) {
  std::vector<uint32_t> order;
  std::vector<bool> marked(graph.size()), isOnCycle(graph.size());
  for (uint32_t root = 0; root < graph.size(); ++root) appendPostOrder(graph, root, marked, order);
  const Graph sources = reversed(graph);
  marked.assign(graph.size(), false);
  for (auto root = order.rbegin(); root != order.rend(); ++root) {
    std::vector<uint32_t> component;
    appendPostOrder(sources, *root, marked, component);
    for (const uint32_t member : component)
      isOnCycle[member] = component.size() > 1 || std::ranges::count(graph[member], member) != 0;
  }
  return isOnCycle;
}

} // namespace heddle::ir
