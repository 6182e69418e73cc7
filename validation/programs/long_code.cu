// Straight-line code of about 100 KB, run once by many warps and then repeatedly by few.
#include "program.h"

constexpr int count = 132 * 64;

__global__ void scramble(uint4* values, int repeats) {
  uint4 v = values[threadIndex()];
#pragma unroll 1
  for (int repeat = 0; repeat < repeats; ++repeat) {
#pragma unroll
    for (uint32_t round = 0; round < 1024; ++round) {
      v.x += v.y ^ (round * 0x9e3779b9u);
      v.y = __funnelshift_l(v.y, v.y, round % 29 + 1) + v.z;
      v.z = v.z * (2 * round + 3) + v.w;
      v.w ^= v.x >> (round % 13 + 1);
    }
  }
  values[threadIndex()] = v;
}

int main() {
  uint32_t* words = device_below<uint32_t>(1, 4 * count);
  scramble<<<count / 64, 64>>>((uint4*)words, 1);
  scramble<<<4, 128>>>((uint4*)words, 12);
  print_digest("values", download(words, 4 * count));
}
