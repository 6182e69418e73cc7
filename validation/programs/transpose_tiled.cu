// A transpose through shared tiles, with and without the padding that avoids bank conflicts.
#include "program.h"

constexpr int width = 2048, height = 1536;

template <int padding>
__global__ void transpose(float* out, const float* in, int columns, int rows) {
  __shared__ float tile[32][32 + padding];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
  for (int i = 0; i < 32; i += 8)
    tile[threadIdx.y + i][x] = in[(top + threadIdx.y + i) * columns + left + x];
  __syncthreads();
  for (int i = 0; i < 32; i += 8)
    out[(left + threadIdx.y + i) * rows + top + x] = tile[x][threadIdx.y + i];
}

int main() {
  float *a = device_signed(1, width * height), *b = device_zeros<float>(width * height);
  transpose<0><<<dim3(width / 32, height / 32), dim3(32, 8)>>>(b, a, width, height);
  transpose<1><<<dim3(height / 32, width / 32), dim3(32, 8)>>>(a, b, height, width);
  print_digest("b", download(b, width * height));
}
