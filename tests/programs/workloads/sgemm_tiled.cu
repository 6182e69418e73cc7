// nvcc: -O3 -lineinfo
// Shared-memory tiling without bank conflicts: FP32 matrix product, 4x4 outputs per thread.
#include "workload.h"

constexpr int M = 1024, N = 1024, K = 192, TILE = 64, DEPTH = 16;

// c = transpose(a) * b, where a is K x M and b is K x N.
__global__ void sgemm_tiled(float *c, const float *a, const float *b) {
  __shared__ float tile_a[DEPTH][TILE], tile_b[DEPTH][TILE];
  int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
  int row0 = blockIdx.y * TILE, col0 = blockIdx.x * TILE;
  float sum[4][4] = {};
  for (int k0 = 0; k0 < K; k0 += DEPTH) {
#pragma unroll
    for (int pass = 0; pass < DEPTH / 4; pass++) {
      int k = pass * 4 + threadIdx.x / TILE, x = threadIdx.x % TILE;
      tile_a[k][x] = a[(k0 + k) * M + row0 + x];
      tile_b[k][x] = b[(k0 + k) * N + col0 + x];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
          sum[i][j] = fmaf(tile_a[k][ty * 4 + i], tile_b[k][tx + 16 * j], sum[i][j]);
    __syncthreads();
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(row0 + ty * 4 + i) * N + col0 + tx + 16 * j] = sum[i][j];
}

int main() {
  float *a = device_signed(1, K * M);
  float *b = device_signed(2, K * N);
  float *c = device_zeros<float>(M * N);
  sgemm_tiled<<<dim3(N / TILE, M / TILE), 256>>>(c, a, b);
  print_digest("c", download(c, M * N));
}
