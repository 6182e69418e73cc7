// A product of halves by mma.sync and ldmatrix, fed by two stages of cp.async.
#include "program.h"

#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>

constexpr int size = 768, inner = 1024, tile = 64, slab = 32, pitch = slab + 8;

__device__ void loadMatrices(uint32_t (&to)[4], const half* from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(uint32_t(__cvta_generic_to_shared(from))));
}

__device__ void multiplyAdd(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
               "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// `b` is transposed. Each of four warps has 16 rows of the tile.
__global__ void mmaPipeline(float* c, const half* a, const half* b) {
  __shared__ __align__(16) half as[2][tile][pitch], bs[2][tile][pitch];
  const int lane = threadIdx.x % 32, top = threadIdx.x / 32 * 16;
  const auto fetch = [&](int step) {
    const int k = threadIdx.x % 4 * 8;
    for (int row = threadIdx.x / 4; row < tile && step < inner / slab; row += 32) {
      __pipeline_memcpy_async(&as[step % 2][row][k],
                              a + (blockIdx.y * tile + row) * inner + step * slab + k, 16);
      __pipeline_memcpy_async(&bs[step % 2][row][k],
                              b + (blockIdx.x * tile + row) * inner + step * slab + k, 16);
    }
    __pipeline_commit();
  };
  float sums[8][4] = {};
  fetch(0);
  for (int step = 0; step < inner / slab; ++step) {
    fetch(step + 1);
    __pipeline_wait_prior(1);
    __syncthreads();
    for (int k = 0; k < slab; k += 16) {
      uint32_t left[4], right[4];
      loadMatrices(left, &as[step % 2][top + lane % 16][k + lane / 16 * 8]);
      for (int j = 0; j < 4; ++j) {
        loadMatrices(right, &bs[step % 2][16 * j + lane % 16][k + lane / 16 * 8]);
        multiplyAdd(sums[2 * j], left, right[0], right[2]);
        multiplyAdd(sums[2 * j + 1], left, right[1], right[3]);
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * tile + top + lane / 4) * size + blockIdx.x * tile + lane % 4 * 2;
  for (int j = 0; j < 8; ++j) {
    *(float2*)(c + 8 * j) = {sums[j][0], sums[j][1]};
    *(float2*)(c + 8 * j + 8 * size) = {sums[j][2], sums[j][3]};
  }
}

int main() {
  float* c = device_zeros<float>(size * size);
  mmaPipeline<<<dim3(size / tile, size / tile), 128>>>(c, device_reals<half>(1, size * inner),
                                                       device_reals<half>(2, size * inner));
  print_sum("c", download(c, size * size));
}
