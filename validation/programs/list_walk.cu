// Pointer chasing through 32 MB: one thread alone, then a few divergent warps.
#include "program.h"

constexpr uint32_t nodes = 8 << 20;

__global__ void walk(uint32_t* ends, const uint32_t* next, int steps) {
  uint32_t at = hash32(threadIndex()) % nodes;
  for (int step = 0; step < steps; ++step) at = next[at];
  ends[threadIndex()] = at;
}

int main() {
  const uint32_t* next = upload(random_cycle(1, nodes));
  uint32_t* ends = device_zeros<uint32_t>(1024);
  walk<<<1, 1>>>(ends, next, 3000);
  walk<<<16, 64>>>(ends, next, 300);
  print_digest("ends", download(ends, 1024));
}
