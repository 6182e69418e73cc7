// Sums 96 MB with a grid-stride loop, and then the blocks' sums with one block.
#include "program.h"

constexpr int count = 6 << 20, blocks = 1056;

__global__ void sumAll(uint32_t* sums, const uint4* in, int length) {
  uint32_t sum = 0;
  for (int i = threadIndex(); i < length; i += gridDim.x * blockDim.x) {
    const uint4 v = in[i];
    sum += v.x + v.y + v.z + v.w;
  }
  sum = blockSum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

int main() {
  uint32_t *partial = device_zeros<uint32_t>(blocks), *total = device_zeros<uint32_t>(1);
  sumAll<<<blocks, 256>>>(partial, (uint4*)device_below<uint32_t>(1, 4 * count), count);
  sumAll<<<1, 256>>>(total, (uint4*)partial, blocks / 4);
  print_digest("total", download(total, 1));
}
