// Min-plus squarings of a small matrix, with no tiling: the loads hit in L1 and L2.
// validate: warm
#include "program.h"

constexpr int size = 192;

__global__ void square(int* out, const int* in, int n) {
  const int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  int least = in[row * n + column];
  for (int k = 0; k < n; ++k) least = min(least, in[row * n + k] + in[k * n + column]);
  out[row * n + column] = least;
}

int main() {
  int *a = device_below<int>(1, size * size, 10000), *b = device_zeros<int>(size * size);
  const dim3 grid(size / 16, size / 16), block(16, 16);
  square<<<grid, block>>>(b, a, size);
  square<<<grid, block>>>(a, b, size);
  print_digest("distances", download(a, size * size));
}
