// Barriers, masks and waits that never end.
#include "planting.cuh"

__global__ void skippedBarrier(int* p) {
  if (T < 16) __syncthreads(); // skipped_barrier: divergent-barrier
  p[T] = T;
}
__global__ void barrierInLoop(int* p) {
#pragma unroll 1
  for (int i = 0; i <= T / 32; i++) __syncthreads(); // barrier_in_loop: divergent-barrier
  p[T] = T;
}
__global__ void twoBarriers(int* p, int* q) {
  if (T % 2) {
    p[T] = 1;
    __syncthreads(); // two_barriers: divergent-barrier
    atomicAdd(q, 1);
  } else {
    atomicMax(q, T);
    p[T] = __syncthreads_count(T); // two_barriers: other
  }
}
__global__ void shuffleMask(int* p) {
  p[T] = __shfl_sync(0xffff, T, 0); // shuffle_mask: wrong-mask
}
__global__ void ballotMask(int* p) {
  p[T] = __ballot_sync(0xfffffffe, T % 2); // ballot_mask: wrong-mask
}
__global__ void differentMasks(int* p) {
  p[T] = __shfl_sync(T < 16 ? 0xffff : ~0U, T, 0); // different_masks: wrong-mask
}
__global__ void barrierDeadlock() {
  asm volatile("bar.sync %0, 64;" ::"r"(1 + T / 32)); // barrier_deadlock: deadlock
}


__global__ void flagDeadlock(volatile int* p) {
  int rounds = 0;
  while (*p == 0) rounds++; // flag_deadlock: deadlock
  p[1] = rounds;
}
__global__ void lockDeadlock(int* p) {
  while (atomicCAS(p, 0, 1) != 0) continue; // lock_deadlock: deadlock
  if (blockIdx.x != 0) atomicExch(p, 0);
}
__global__ void residencyDeadlock(volatile int* p) {
  if (T == 0) atomicAdd(const_cast<int*>(p), 1);
  while (T == 0 && *p < gridDim.x) __nanosleep(20); // residency_deadlock: deadlock
  __syncthreads();
}
__global__ void barrierForEachWarp(int* p, int* q) {
  if (T < 32) {
    p[T] = 1;
    __syncthreads(); // barrier_for_each_warp: other
    atomicAdd(q, 1);
  } else {
    atomicMax(q, T);
    __syncthreads(); // barrier_for_each_warp: divergent-barrier
    p[T] = 2;
  }
}
__global__ void skippedShuffle(int* p) {
  int value = T;
  if (T < 20) value = __shfl_sync(~0U, value, 0); // skipped_shuffle: wrong-mask
  p[T] = value;
}
__global__ void absentSource(int* p) {
  if (T < 16) p[T] = __shfl_sync(0xffff, T, 20); // absent_source: wrong-mask
}
__global__ void sumAfterExit(int* p, int count) {
  if (T >= count) return;
  int sum = p[T];
  for (int gap = 16; gap > 0; gap /= 2)
    sum += __shfl_down_sync(~0U, sum, gap); // sum_after_exit: wrong-mask
  if (T == 0) *p = sum;
}

// clang-format off
const Planted synchronisationBugs{
  {"skipped_barrier", [] { skippedBarrier<<<1, n>>>(zeros()); }},
  {"barrier_in_loop", [] { barrierInLoop<<<1, n>>>(zeros()); }},
  {"two_barriers", [] { twoBarriers<<<1, n>>>(zeros(), zeros()); }},
  {"shuffle_mask", [] { shuffleMask<<<1, 32>>>(zeros()); }},
  {"ballot_mask", [] { ballotMask<<<1, 32>>>(zeros()); }},
  {"different_masks", [] { differentMasks<<<1, 32>>>(zeros()); }},
  {"barrier_deadlock", [] { barrierDeadlock<<<1, n>>>(); }},
  {"flag_deadlock", [] { flagDeadlock<<<2, n>>>(zeros()); }},
  {"lock_deadlock", [] { lockDeadlock<<<2, 1>>>(zeros()); }},
  {"residency_deadlock", [] { residencyDeadlock<<<300, 1024>>>(zeros()); }},
  {"barrier_for_each_warp", [] { barrierForEachWarp<<<1, n>>>(zeros(), zeros()); }},
  {"skipped_shuffle", [] { skippedShuffle<<<1, 32>>>(zeros()); }},
  {"absent_source", [] { absentSource<<<1, 32>>>(zeros()); }},
  {"sum_after_exit", [] { sumAfterExit<<<1, 32>>>(zeros(), 20); }},
};
// clang-format on
