// A function that is not inlined takes the address of a shared variable in a cluster.
#include <cstdio>

__shared__ int word;

__device__ __noinline__ unsigned addressAfter(int depth) {
  if (depth <= 0) return __cvta_generic_to_shared(&word) - depth;
  return min(addressAfter(depth - 1), addressAfter(depth - 2) + 4);
}

__global__ void __cluster_dims__(2) readOwn(int depth) {
  word = 10 + blockIdx.x;
  int value;
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(value) : "r"(addressAfter(depth)));
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  if (blockIdx.x == 1) std::printf("%d\n", value);
}

int main() {
  readOwn<<<2, 1>>>(3);
  return cudaDeviceSynchronize();
}
