// Irregular work: breadth-first search with queues, union-find, and a hash set under locks.
#include "../workloads/workload.h"

#include <cooperative_groups.h>
namespace cg = cooperative_groups;

constexpr int nodes = 20011, degree = 3, buckets = 61;

__global__ void expand(const int* edges, int* depth, const int* queue, int size, int* next,
                       int* count, int level) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x)
    for (int e = 0; e < degree; e++) {
      int to = edges[queue[i] * degree + e];
      if (atomicCAS(&depth[to], -1, level) != -1) continue;
      cg::coalesced_group finders = cg::coalesced_threads();
      int first = 0;
      if (finders.thread_rank() == 0) first = atomicAdd(count, finders.size());
      next[finders.shfl(first, 0) + finders.thread_rank()] = to;
    }
}

__device__ int root(volatile int* parent, int node) {
  while (parent[node] != node) node = parent[node];
  return node;
}

__global__ void unite(const int* edges, int* parent) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes || node % 3 == 0) return;
  for (int a = node, b = edges[node * degree];;) {
    a = root(parent, a), b = root(parent, b);
    if (a == b || atomicCAS(&parent[max(a, b)], max(a, b), min(a, b)) == max(a, b)) break;
  }
}

__global__ void tally(int* parent, int* labels, int* locks, volatile long long* sums) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= nodes) return;
  labels[node] = root(parent, node);
  int bucket = hash32(node) % buckets;
  while (atomicExch(&locks[bucket], 1)) {
  }
  __threadfence();
  sums[bucket] = sums[bucket] + labels[node];
  __threadfence();
  atomicExch(&locks[bucket], 0);
}

int main() {
  int* edges =
      device_array<int>(nodes * degree, [](uint32_t i) { return rand_bits(1, i) % nodes; });
  int* depth = device_array<int>(nodes, [](uint32_t i) { return i ? -1 : 0; });
  int *queue = device_zeros<int>(nodes), *next = device_zeros<int>(nodes),
      *count = device_zeros<int>(1);
  for (int size = 1, level = 1; size > 0; level++) {
    CHECK(cudaMemset(count, 0, sizeof(int)));
    expand<<<7, 96>>>(edges, depth, queue, size, next, count, level);
    size = download(count, 1)[0];
    std::swap(queue, next);
  }
  print_digest("depth", download(depth, nodes));

  int* parent = device_array<int>(nodes, [](uint32_t i) { return i; });
  long long* sums = device_zeros<long long>(buckets);
  unite<<<nodes / 128 + 1, 128>>>(edges, parent);
  tally<<<nodes / 200 + 1, 200>>>(parent, depth, device_zeros<int>(buckets), sums);
  print_digest("components", download(depth, nodes));
  print_digest("sums", download(sums, buckets));
}
