// nvcc: -O3 -lineinfo
// Fixed launch cost: a kernel that does nothing, as one warp, one full wave, and many small blocks.
#include "workload.h"

__global__ void empty() {}

int main() {
  empty<<<1, 32>>>();
  empty<<<264, 1024>>>();
  empty<<<16384, 128>>>();
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  print_digest("nothing", std::vector<char>());
}
