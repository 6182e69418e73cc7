// Pure writes, within L2 and well beyond it, and then a plain copy of words.
#include "program.h"

constexpr int small = 1 << 20, large = 8 << 20, copied = 4 << 20;

__global__ void fill(uint4* out, uint32_t value) {
  out[threadIndex()] = {value, value, value, value};
}

__global__ void copy(uint32_t* out, const uint32_t* in) { out[threadIndex()] = in[threadIndex()]; }

int main() {
  uint32_t *words = device_zeros<uint32_t>(4 * large), *copies = device_zeros<uint32_t>(copied);
  fill<<<large / 1024, 1024>>>((uint4*)words, 1);
  fill<<<small / 2 / 256, 256>>>((uint4*)words, 2);
  copy<<<copied / 512, 512>>>(copies, words);
  print_digest("copies", download(copies, copied));
}
