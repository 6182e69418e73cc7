// A matrix of bytes times a vector by dp4a, a thread for each row, so lanes read far apart.
#include "program.h"

constexpr int rows = 8192, words = 512;

__global__ void gemv(int* out, const int4* matrix, const int* vector) {
  __shared__ int4 staged[words / 4];
  for (int i = threadIdx.x; i < words; i += blockDim.x) ((int*)staged)[i] = vector[i];
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < words / 4; ++i) {
    const int4 m = matrix[threadIndex() * (words / 4) + i], v = staged[i];
    sum = __dp4a(m.x, v.x, __dp4a(m.y, v.y, __dp4a(m.z, v.z, __dp4a(m.w, v.w, sum))));
  }
  out[threadIndex()] = sum;
}

int main() {
  int* out = device_zeros<int>(rows);
  gemv<<<rows / 64, 64>>>(out, (int4*)device_below<int>(1, rows * words),
                          device_below<int>(2, words));
  print_digest("out", download(out, rows));
}
