// A product of doubles through shared tiles, with 4 x 4 results a thread and less than one wave.
#include "program.h"

constexpr int size = 384, tile = 64, slab = 16;

__global__ void dgemm(double* c, const double* a, const double* b) {
  __shared__ double as[slab][tile + 1], bs[slab][tile];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  const int row = blockIdx.y * tile, column = blockIdx.x * tile;
  double sums[4][4] = {};
  for (int start = 0; start < size; start += slab) {
    for (int i = 0; i < 4; ++i) {
      as[x][y + 16 * i] = a[(row + y + 16 * i) * size + start + x];
      bs[y][x + 16 * i] = b[(start + y) * size + column + x + 16 * i];
    }
    __syncthreads();
    for (int k = 0; k < slab; ++k)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) sums[i][j] += as[k][y + 16 * i] * bs[k][x + 16 * j];
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j) c[(row + y + 16 * i) * size + column + x + 16 * j] = sums[i][j];
}

int main() {
  double* c = device_zeros<double>(size * size);
  dgemm<<<dim3(size / tile, size / tile), 256>>>(c, device_reals<double>(1, size * size),
                                                 device_reals<double>(2, size * size));
  print_sum("c", download(c, size * size));
}
