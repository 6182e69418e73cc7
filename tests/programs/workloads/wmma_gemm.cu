// nvcc: -O3 -lineinfo
// Tensor cores: an FP16 matrix product with FP32 accumulation through wmma and shared tiles.
#include "workload.h"
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

constexpr int M = 1536, N = 1024, K = 1024, TILE = 64, PITCH = TILE + 8;

// c = a * transpose(b), where a is M x K and b is N x K. Four warps, 32x32 outputs each.
__global__ void wmma_gemm(float *c, const __half *a, const __half *b) {
  __shared__ __align__(32) __half tile_a[TILE][PITCH], tile_b[TILE][PITCH];
  int warp = threadIdx.x / 32, warp_row = warp / 2 * 32, warp_col = warp % 2 * 32;
  int row0 = blockIdx.y * TILE, col0 = blockIdx.x * TILE;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum[2][2];
  for (int i = 0; i < 4; i++) wmma::fill_fragment(sum[i / 2][i % 2], 0.0f);
  for (int k0 = 0; k0 < K; k0 += TILE) {
#pragma unroll
    for (int pass = 0; pass < TILE / 16; pass++) {
      int r = pass * 16 + threadIdx.x / 8, k = threadIdx.x % 8 * 8;
      *(uint4 *)&tile_a[r][k] = *(const uint4 *)&a[(row0 + r) * K + k0 + k];
      *(uint4 *)&tile_b[r][k] = *(const uint4 *)&b[(col0 + r) * K + k0 + k];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> part_a[2];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> part_b[2];
      for (int i = 0; i < 2; i++) {
        wmma::load_matrix_sync(part_a[i], &tile_a[warp_row + 16 * i][k], PITCH);
        wmma::load_matrix_sync(part_b[i], &tile_b[warp_col + 16 * i][k], PITCH);
      }
      for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) wmma::mma_sync(sum[i][j], part_a[i], part_b[j], sum[i][j]);
    }
    __syncthreads();
  }
  c += (row0 + warp_row) * N + col0 + warp_col;
  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      wmma::store_matrix_sync(c + 16 * (i * N + j), sum[i][j], N, wmma::mem_row_major);
}

int main() {
  auto *a = device_array<__half>(M * K, [](uint32_t i) { return __float2half(rand_signed(1, i)); });
  auto *b = device_array<__half>(N * K, [](uint32_t i) { return __float2half(rand_signed(2, i)); });
  float *c = device_zeros<float>(M * N);
  wmma_gemm<<<dim3(N / TILE, M / TILE), 128>>>(c, a, b);
  print_sum("c", download(c, M * N));
}
