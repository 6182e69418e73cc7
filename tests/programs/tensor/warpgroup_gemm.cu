// nvcc: -gencode arch=compute_90a,code=compute_90a -lcuda
// A matrix product as libraries write it for Hopper. One warpgroup feeds a pipeline with tensor
// copies, and two multiply with wgmma. The two blocks of a cluster share each tile of B.
#include "elements.h"

#include <cuda.h>
#include <cuda/ptx>

namespace ptx = cuda::ptx;

// No size is a multiple of its tile's.
constexpr int m = 456, n = 200, k = 424;
constexpr int tileM = 128, tileN = 64, tileK = 64, stages = 3;

struct Shared {
  __half a[stages][tileM * tileK], b[stages][tileN * tileK];
  float c[tileM * tileN];
  uint64_t full[stages], empty[stages];
};

/// Of a tile whose rows have 128 bytes and are swizzled.
__device__ uint64_t descriptorOf(const __half* tile) {
  return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 1 << 16 | 64ULL << 32 | 1ULL << 62;
}

#define EIGHT(i)                                                                                   \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]),      \
      "+f"(d[i + 6]), "+f"(d[i + 7])

__device__ void multiply(float (&d)[32], const __half* a, const __half* b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,"
               "%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,"
               "%30,%31}, %32, %33, 1, 1, 1, 0, 0;"
               : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)
               : "l"(descriptorOf(a)), "l"(descriptorOf(b)));
}

__device__ void await(uint64_t& barrier, int parity) {
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &barrier, parity)) {
  }
}

__device__ void produce(Shared& shared, const CUtensorMap& a, const CUtensorMap& b) {
  const int half = ptx::get_sreg_cluster_ctarank() * tileN / 2;
  for (int step = 0; step * tileK < k; step++) {
    const int stage = step % stages;
    if (step >= stages) await(shared.empty[stage], (step / stages - 1) % 2);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                   &shared.full[stage], sizeof shared.a[0] + sizeof shared.b[0]);
    const int inA[]{step * tileK, int(blockIdx.x) * tileM},
        inB[]{step * tileK, int(blockIdx.y) * tileN + half};
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, shared.a[stage], &a, inA,
                              &shared.full[stage]);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, shared.b[stage] + half * tileK,
                              &b, inB, &shared.full[stage], uint16_t{3});
  }
}

__device__ void consume(Shared& shared, const CUtensorMap& c) {
  const int group = threadIdx.x / 128 - 1, thread = threadIdx.x % 128;
  float d[32] = {};
  for (int step = 0; step * tileK < k; step++) {
    const int stage = step % stages;
    await(shared.full[stage], step / stages % 2);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    for (int part = 0; part < tileK; part += 16)
      multiply(d, shared.a[stage] + group * 64 * tileK + part, shared.b[stage] + part);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)::"memory");
    if (thread < 2)
      ptx::mbarrier_arrive(
          ptx::sem_release, ptx::scope_cluster, ptx::space_cluster,
          static_cast<uint64_t*>(__cluster_map_shared_rank(&shared.empty[stage], thread)));
  }
  for (int i = 0; i < 32; i++) {
    const int row = group * 64 + thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8;
    shared.c[row * tileN + i / 4 * 8 + thread % 4 * 2 + i % 2] = d[i];
  }
  ptx::fence_proxy_async();
  asm volatile("bar.sync 1, 256;" ::: "memory");
  if (threadIdx.x != 128) return;
  const int inC[]{int(blockIdx.y) * tileN, int(blockIdx.x) * tileM};
  ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_add, &c, inC,
                                   shared.c);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>{});
}

/// C += A * B, where B is given transposed.
__global__ void __cluster_dims__(2) __launch_bounds__(384)
    product(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
            const __grid_constant__ CUtensorMap c) {
  extern __shared__ __align__(1024) Shared shared[];
  if (threadIdx.x < stages) {
    ptx::mbarrier_init(&shared->full[threadIdx.x], 1);
    ptx::mbarrier_init(&shared->empty[threadIdx.x], 4);
  }
  ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();
  if (threadIdx.x == 0) produce(*shared, a, b);
  if (threadIdx.x >= 128) consume(*shared, c);
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
}

template <class T>
CUtensorMap mapOf(T* matrix, cuuint64_t rows, cuuint64_t columns, cuuint32_t tileRows) {
  const bool isHalf = sizeof(T) == 2;
  const cuuint64_t sizes[]{columns, rows}, stride = columns * sizeof(T);
  const cuuint32_t box[]{64, tileRows}, steps[]{1, 1};
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map,
                         isHalf ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
                         2, matrix, sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         isHalf ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE,
                         CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

int main(int argc, char**) {
  verbose = argc > 1;
  __half *a = managed<__half>(m * k), *b = managed<__half>(n * k);
  float* c = managed<float>(m * n);
  fill(a, m * k * sizeof *a, f16);
  fill(b, n * k * sizeof *b, f16);
  fill(c, m * n * sizeof *c, f32);
  const std::vector<float> before(c, c + m * n);
  cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
  product<<<dim3(4, 4), 384, sizeof(Shared)>>>(mapOf(a, m, k, tileM), mapOf(b, n, k, tileN / 2),
                                               mapOf(c, m, n, tileM));
  report("product", c, m * n * sizeof *c);

  int wrong = 0;
  for (int at = 0; at < m * n; at += 97) {
    float sum = before[at];
    for (int i = 0; i < k; i++) sum += float(a[at / n * k + i]) * float(b[at % n * k + i]);
    wrong += sum != c[at];
  }
  printf("wrong: %d\n", wrong);
}
