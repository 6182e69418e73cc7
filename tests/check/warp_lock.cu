// Before Volta, the lanes of a warp can share a lock only if they take turns.
#include <cstdio>

__device__ int lock, total;

__device__ void count() {
  while (atomicCAS(&lock, 0, 1) != 0) continue;
  atomicAdd(&total, 1);
  atomicExch(&lock, 0);
}

__global__ void inTurn(unsigned lanes) {
  for (unsigned turn = 0; turn < lanes; turn++)
    if (threadIdx.x == turn) count();
}
__global__ void atOnce() { count(); }

int main() {
  int sum = 0;
  inTurn<<<1, 32>>>(32);
  cudaMemcpyFromSymbol(&sum, total, sizeof sum);
  std::printf("in turn: %d\n", sum);
  atOnce<<<1, 32>>>();
  std::printf("at once: %s\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
