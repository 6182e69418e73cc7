// Breadth-first search in a random graph, a launch for each level, from a sparse frontier to a
// dense one.
#include "program.h"

constexpr int nodes = 200000, levels = 3;

__global__ void expand(uint8_t* next, const uint8_t* frontier, uint8_t* visited, const int* starts,
                       const int* edges) {
  const int node = threadIndex();
  if (node >= nodes || !frontier[node] || visited[node]) return;
  visited[node] = 1;
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge) next[edges[edge]] = 1;
}

int main() {
  int edgeCount = 0;
  const int* starts = device_array<int>(
      nodes + 1, [&](uint32_t i) { return edgeCount += i ? 1 + rand_bits(1, i) % 20 : 0; });
  const int* edges = device_below<int>(2, edgeCount, nodes);
  uint8_t* frontier = device_array<uint8_t>(nodes, [](uint32_t i) { return i % 200 == 0; });
  uint8_t* visited = device_zeros<uint8_t>(nodes);
  for (int level = 0; level < levels; ++level) {
    uint8_t* next = device_zeros<uint8_t>(nodes);
    expand<<<(nodes + 511) / 512, 512>>>(next, frontier, visited, starts, edges);
    frontier = next;
  }
  print_digest("frontier", download(frontier, nodes));
}
