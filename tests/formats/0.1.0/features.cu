// The source of features.fatbin: variables, relocations, calls, a frame, barriers and divergence.
#include <cstdio>

__constant__ int weights[4] = {3, 1, 4, 1};
__device__ int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
__device__ int* middle = &primes[4];

#if __CUDA_ARCH__ >= 200
__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ __noinline__ int sumOf(int a, int b, int c, int d, int e, int f) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f;
}
__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
__device__ int (*table[2])(int) = {twice, square};
#endif

extern "C" __global__ void __launch_bounds__(32) k(int* out) {
  __shared__ int tile[32];
  const int t = threadIdx.x;
  int frame[8];
  for (int i = 0; i < 8; ++i) frame[i] = primes[(i + t) % 8] * weights[i % 4];
  tile[t] = frame[t % 5] + middle[t % 4];
  __syncthreads();
  out[t] = tile[31 - t];
  int steps = 0;
  for (int n = t + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) ++steps;
  out[32 + t] = steps;
  atomicAdd(out + 64, t + blockDim.x + gridDim.y);
  __threadfence();
  const float x = t + 1.0f;
  out[96 + t] = __float2int_rn(16 * (__sinf(x) + __cosf(x) + __log2f(x) + __expf(-x) + rsqrtf(x)));
#if __CUDA_ARCH__ >= 200
  out[128 + t] = fibonacci(t % 10) + sumOf(t, 1, 2, 3, 4, t);
  out[160 + t] = table[t % 2](t);
  out[192 + t] = __syncthreads_count(t % 3);
  if (t == 7) printf("thread %d of %s\n", t, "k");
#endif
#if __CUDA_ARCH__ >= 900
  float c[4] = {};
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%5}, "
               "{%0,%1,%2,%3};"
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
               : "r"(0x3c004000 + (t << 8)), "r"(0x42003c00));
  out[224 + t] = c[0] + c[3];
  const unsigned slot = __cvta_generic_to_shared(tile + t);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(slot),
               "l"(primes + t % 8)
               : "memory");
  __syncwarp();
  int row;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
               : "=r"(row)
               : "r"(slot - t * 4 + t % 8 * 16));
  out[256 + t] = row * t;
#endif
}
