// nvcc: -O3 -lineinfo
// Barriers: each block sorts 1024 keys with a bitonic network, one barrier per stage.
#include "workload.h"

constexpr int TILE = 1024, TILES = 600;

__global__ void bitonic_sort(uint32_t *data) {
  __shared__ uint32_t keys[TILE];
  int t = threadIdx.x;
  data += blockIdx.x * TILE;
  keys[t] = data[t];
  keys[t + TILE / 2] = data[t + TILE / 2];
  for (int size = 2; size <= TILE; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      int i = 2 * t - (t & (stride - 1));
      uint32_t a = keys[i], b = keys[i + stride];
      bool ascending = (i & size) == 0;
      if ((a > b) == ascending) {
        keys[i] = b;
        keys[i + stride] = a;
      }
    }
  }
  __syncthreads();
  data[t] = keys[t];
  data[t + TILE / 2] = keys[t + TILE / 2];
}

int main() {
  auto *data = device_array<uint32_t>(TILE * TILES, [](uint32_t i) { return rand_bits(1, i); });
  bitonic_sort<<<TILES, TILE / 2>>>(data);
  print_digest("sorted", download(data, TILE * TILES));
}
