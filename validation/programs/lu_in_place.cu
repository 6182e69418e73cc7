// A few blocks each factor a matrix in global memory, reading what they have just written.
#include "program.h"

constexpr int size = 96, matrices = 6;

__global__ void factor(float* a, int n) {
  a += blockIdx.x * n * n;
  for (int k = 0; k < n - 1; ++k) {
    for (int row = k + 1 + threadIdx.y * 32 + threadIdx.x; row < n; row += 32 * blockDim.y)
      a[row * n + k] /= a[k * n + k];
    __syncthreads();
    for (int row = k + 1 + threadIdx.y; row < n; row += blockDim.y)
      for (int column = k + 1 + threadIdx.x; column < n; column += 32)
        a[row * n + column] -= a[row * n + k] * a[k * n + column];
    __syncthreads();
  }
}

int main() {
  float* a = device_array<float>(matrices * size * size, [](uint32_t i) {
    return rand_signed(1, i) + (i % (size * size) % (size + 1) ? 0 : size);
  });
  factor<<<matrices, dim3(32, 8)>>>(a, size);
  print_sum("factors", download(a, matrices * size * size));
}
