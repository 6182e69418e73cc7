// nvcc: -O3 -lineinfo
// Warp shuffles and votes: each warp keeps the 32 largest values of a row, one per lane.
#include "workload.h"

constexpr int ROWS = 4096, COLS = 512;

__global__ void warp_topk(uint32_t *top, const uint32_t *scores) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  uint32_t kept = 0; // Descending from lane 0 to lane 31.
  for (int col = lane; col < COLS; col += 32) {
    uint32_t score = scores[row * COLS + col];
    uint32_t candidates = __ballot_sync(~0u, score > __shfl_sync(~0u, kept, 31));
    while (candidates) {
      uint32_t value = __shfl_sync(~0u, score, __ffs(candidates) - 1);
      candidates &= candidates - 1;
      int place = __popc(__ballot_sync(~0u, kept >= value));
      uint32_t above = __shfl_up_sync(~0u, kept, 1);
      if (lane >= place) kept = lane == place ? value : above;
    }
  }
  top[row * 32 + lane] = kept;
}

int main() {
  auto *scores = device_array<uint32_t>(ROWS * COLS, [](uint32_t i) { return rand_bits(1, i); });
  auto *top = device_zeros<uint32_t>(ROWS * 32);
  warp_topk<<<ROWS / 4, 128>>>(top, scores);
  print_digest("top", download(top, ROWS * 32));
}
