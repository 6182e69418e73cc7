// Races between a grid and those that it launches.
#include "planting.cuh"

__global__ void child(int* p, int* q) {
  q[T] = p[T] + 14; // write_after_child: stream-race
}
__global__ void writeAfterChild(int* p, int* q) {
  child<<<1, 1>>>(p, q);
  *p = 1; // write_after_child: other
}
__global__ void earlyChild(int* p, int* q) {
  q[T] = p[T] + 15; // child_before_barrier: stream-race
}
__global__ void increment(int* p) { p[T]++; }
/// Only the second child races.
__global__ void childBeforeBarrier(int* p, int* q, int* r) {
  r[T] = T + 1;
  __syncthreads();
  if (T == 0) increment<<<1, n>>>(r);
  p[T] = T + 1; // child_before_barrier: other
  if (T == 0) earlyChild<<<1, n>>>(p, q);
  if (T == 0) increment<<<1, n, 0, cudaStreamTailLaunch>>>(p);
}

// clang-format off
const Planted childrenBugs{
  {"write_after_child", [] { writeAfterChild<<<1, 1>>>(zeros(), zeros()); }},
  {"child_before_barrier", [] { childBeforeBarrier<<<1, n>>>(zeros(), zeros(), zeros()); }},
};
// clang-format on
