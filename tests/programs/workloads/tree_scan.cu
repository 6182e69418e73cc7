// nvcc: -O3 -lineinfo
// Shared-memory bank conflicts: up-sweep/down-sweep prefix sums over unpadded tiles.
#include "workload.h"

constexpr int TILE = 2048, TILES = 1536, THREADS = 256;

// The exclusive prefix sum of each tile.
__global__ void tree_scan(uint32_t *out, const uint32_t *in) {
  __shared__ uint32_t tree[TILE];
  int base = blockIdx.x * TILE;
  for (int i = threadIdx.x; i < TILE; i += THREADS) tree[i] = in[base + i];
  for (int stride = 1; stride < TILE; stride *= 2) {
    __syncthreads();
    for (int i = 2 * stride * (threadIdx.x + 1) - 1; i < TILE; i += 2 * stride * THREADS)
      tree[i] += tree[i - stride];
  }
  if (threadIdx.x == 0) tree[TILE - 1] = 0;
  for (int stride = TILE / 2; stride > 0; stride /= 2) {
    __syncthreads();
    for (int i = 2 * stride * (threadIdx.x + 1) - 1; i < TILE; i += 2 * stride * THREADS) {
      uint32_t left = tree[i - stride];
      tree[i - stride] = tree[i];
      tree[i] += left;
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < TILE; i += THREADS) out[base + i] = tree[i];
}

int main() {
  auto *in =
      device_array<uint32_t>(TILE * TILES, [](uint32_t i) { return rand_bits(1, i) % 1000; });
  auto *out = device_zeros<uint32_t>(TILE * TILES);
  tree_scan<<<TILES, THREADS>>>(out, in);
  print_digest("out", download(out, TILE * TILES));
}
