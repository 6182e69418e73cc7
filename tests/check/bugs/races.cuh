// Races within a launch.
#include "planting.cuh"

__global__ void missingBarrier(int* p) {
  __shared__ int s[n];
  s[T] = 0;
  __syncthreads();
  s[T] = p[T] + T + 1; // missing_barrier: other
  p[T] = s[n - 1 - T]; // missing_barrier: race
}
__global__ void missingSecondBarrier(int* p, int rounds) {
  __shared__ int s[n];
  int sum = 0;
#pragma unroll 1
  for (int i = 1; i <= rounds; i++) {
    s[T] = i * n + T; // missing_second_barrier: race
    __syncthreads();
    sum += s[n - 1 - T]; // missing_second_barrier: other
  }
  p[T] = sum;
}
__global__ void sharedWriters(int* p) {
  __shared__ int s;
  if (T % 32 == 0) s = T; // shared_writers: race
  __syncthreads();
  p[T] = s;
}
__global__ void sharedIncrement(int* p) {
  __shared__ int bins[8];
  if (T < 8) bins[T] = 0;
  __syncthreads();
  bins[T % 8]++; // shared_increment: race
  __syncthreads();
  p[T] = bins[T % 8];
}
__global__ void missingSyncwarp(int* p) {
  __shared__ int s[32];
  s[T] = T + 1;    // missing_syncwarp: other
  p[T] = s[T ^ 1]; // missing_syncwarp: race
}
__global__ void narrowSyncwarp(int* p) {
  __shared__ int s[32];
  s[T] = T + 1; // narrow_syncwarp: other
  if (T < 16) {
    __syncwarp(0xffff);
    p[T] = s[T + 16]; // narrow_syncwarp: race
  }
}
__global__ void syncwarpForBarrier(int* p) {
  __shared__ int s[n];
  s[T] = 0;
  __syncthreads();
  s[T] = p[T] + T + 1; // syncwarp_for_barrier: other
  __syncwarp();
  p[T] = s[T ^ 32]; // syncwarp_for_barrier: race
}
__global__ void stencilInPlace(int* p) {
  __shared__ int s[n + 1];
  s[T] = s[n] = 1;
  __syncthreads();
  const int sum = s[T] + s[T + 1]; // stencil_in_place: other
  s[T] = sum;                      // stencil_in_place: race
  __syncthreads();
  p[T] = s[n - 1 - T];
}
__global__ void clearDuringAtomics(int* p) {
  __shared__ int total;
  if (T == 0) total = 0;   // clear_during_atomics: other
  atomicAdd(&total, p[T]); // clear_during_atomics: race
  __syncthreads();
  p[T] = total;
}
__global__ void readDuringAtomics(int* p, int* q) {
  atomicAdd(p, T); // read_during_atomics: other
  q[T] = *p;       // read_during_atomics: race
}
__global__ void blockWriters(int* p) {
  p[T] = blockIdx.x + 1; // block_writers: race
}
__global__ void globalIncrement(int* p) {
  *p += 1; // global_increment: race
}
__global__ void neighbourBlock(int* p, int* q) {
  const int i = blockIdx.x * 32 + T;
  p[i] = i + 1; // barrier_for_grid: other
  __syncthreads();
  q[i] = p[i ^ 32]; // barrier_for_grid: race
}
__global__ void missingFence(int* p, int* done) {
  p[blockIdx.x] = 5;                                        // missing_fence: other
  if (atomicAdd(done, 1) == 1) done[1] = p[1 - blockIdx.x]; // missing_fence: race
}
__global__ void narrowFence(int* p, int* done) {
  p[blockIdx.x] = 5; // narrow_fence: other
  __threadfence_block();
  if (atomicAdd(done, 1) == 1) done[1] = p[1 - blockIdx.x]; // narrow_fence: race
}
__global__ void narrowAtomic(int* p) {
  atomicAdd_block(p, 1); // narrow_atomic: race
}
__global__ void unawaitedCopy(int* p, int* q) {
  __shared__ int s[n];
  __pipeline_memcpy_async(s + T, p + T, 4); // unawaited_copy: other
  __pipeline_commit();
  __syncthreads();
  q[T] = s[n - 1 - T]; // unawaited_copy: unawaited-copy
}

__global__ void waitWithoutBarrier(int* p, int* q) {
  __shared__ int s[n];
  __pipeline_memcpy_async(s + T, p + T, 4); // wait_without_barrier: other
  __pipeline_commit();
  __syncthreads();
  __pipeline_wait_prior(0);
  q[T] = s[T % 32]; // wait_without_barrier: race
}
__global__ void wrongFlag(int* p, volatile int* flags) {
  if (blockIdx.x == 0) {
    __threadfence();
    flags[0] = 1;
    p[0] = 5; // wrong_flag: other
    __threadfence();
    flags[1] = 1;
    return;
  }
  while (flags[0] == 0) {
  }
  __threadfence();
  p[1] = p[0]; // wrong_flag: race
}
__global__ void twoLocks(int* p, int* locks) {
  while (atomicCAS(locks + blockIdx.x, 0, 1) != 0) {
  }
  __threadfence();
  *p += 1; // two_locks: race
  __threadfence();
  atomicExch(locks + blockIdx.x, 0);
}
__global__ void flagBeforeBarrier(int* p, int* done) {
  if (blockIdx.x == 0) {
    if (T < 32) p[T] = T + 1; // flag_before_barrier: other
    if (T == 32) __threadfence(), atomicAdd(done, 1);
    return;
  }
  while (atomicAdd(done, 0) == 0) {
  }
  __threadfence();
  if (T == 0) done[1] = p[0]; // flag_before_barrier: race
}
__global__ void raceBesidePrintf(int* p) {
  if (p[1] == 0) printf("%s", "");
  p[0] = blockIdx.x + 1; // race_beside_printf: race
  if (p[2] == 0) printf("%s", "");
}
__global__ void missingGridSync(int* p, int rounds) {
  const int i = blockIdx.x * 32 + T;
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
    const int value = p[i ^ 32]; // missing_grid_sync: other
    if (round != 1) cooperative_groups::this_grid().sync();
    p[i] = value + i + 1; // missing_grid_sync: race
    cooperative_groups::this_grid().sync();
  }
}
__global__ void surfaceWriters(cudaSurfaceObject_t surface) {
  surf1Dwrite(int(blockIdx.x), surface, 4 * T); // surface_writers: race
}
__global__ void fetchInPlace(cudaTextureObject_t texture, int* p) {
  const int value = tex1Dfetch<int>(texture, n - 1 - T); // texture_in_place: other
  p[T] = value + 1;                                      // texture_in_place: race
}
__global__ void volatileWarp(int* p) {
  __shared__ volatile int s[n];
  s[T] = s[T + 32] = 1;
  __syncwarp();
  for (int gap = 16; gap > 0; gap /= 2) s[T] = s[T] + s[T + gap]; // volatile_warp: race
  if (T == 0) *p = s[0];
}
__global__ void volatileIncrement(volatile int* p) {
  *p = *p + 1; // volatile_increment: race
}
__global__ void volatileWithoutFence(volatile int* p, int* done) {
  p[blockIdx.x] = 5;                                        // volatile_without_fence: other
  if (atomicAdd(done, 1) == 1) done[1] = p[1 - blockIdx.x]; // volatile_without_fence: race
}
__global__ void readDuringMaximum(int* p, int* q) {
  atomicMax(p, T); // read_during_maximum: other
  q[T] = *p;       // read_during_maximum: race
}
__global__ void otherTile(int* p) {
  __shared__ int s[32];
  s[T] = T + 1; // other_tile: other
  __syncwarp(T < 16 ? 0xffff : 0xffff0000);
  p[T] = s[T ^ 16]; // other_tile: race
}

// clang-format off
const Planted racesBugs{
  {"missing_barrier", [] { missingBarrier<<<1, n>>>(zeros()); }},
  {"missing_second_barrier", [] { missingSecondBarrier<<<1, n>>>(zeros(), 3); }},
  {"shared_writers", [] { sharedWriters<<<1, n>>>(zeros()); }},
  {"shared_increment", [] { sharedIncrement<<<1, n>>>(zeros()); }},
  {"missing_syncwarp", [] { missingSyncwarp<<<1, 32>>>(zeros()); }},
  {"narrow_syncwarp", [] { narrowSyncwarp<<<1, 32>>>(zeros()); }},
  {"syncwarp_for_barrier", [] { syncwarpForBarrier<<<1, n>>>(zeros()); }},
  {"stencil_in_place", [] { stencilInPlace<<<1, n>>>(zeros()); }},
  {"clear_during_atomics", [] { clearDuringAtomics<<<1, n>>>(zeros()); }},
  {"read_during_atomics", [] { readDuringAtomics<<<1, n>>>(zeros(), zeros()); }},
  {"block_writers", [] { blockWriters<<<2, n>>>(zeros()); }},
  {"global_increment", [] { globalIncrement<<<2, 1>>>(zeros()); }},
  {"barrier_for_grid", [] { neighbourBlock<<<2, 32>>>(zeros(), zeros()); }},
  {"missing_fence", [] { missingFence<<<2, 1>>>(zeros(), zeros()); }},
  {"narrow_fence", [] { narrowFence<<<2, 1>>>(zeros(), zeros()); }},
  {"narrow_atomic", [] { narrowAtomic<<<2, n>>>(zeros()); }},
  {"unawaited_copy", [] { unawaitedCopy<<<1, n>>>(zeros(), zeros()); }},
  {"wait_without_barrier", [] { waitWithoutBarrier<<<1, n>>>(zeros(), zeros()); }},
  {"wrong_flag", [] { wrongFlag<<<2, 1>>>(zeros(), zeros()); }},
  {"two_locks", [] { twoLocks<<<2, 1>>>(zeros(), zeros()); }},
  {"flag_before_barrier", [] { flagBeforeBarrier<<<2, n>>>(zeros(), zeros()); }},
  {"race_beside_printf", [] { raceBesidePrintf<<<2, 1>>>(zeros()); }},
  {"missing_grid_sync", [] {
    int *p = zeros(), rounds = 3;
    void* arguments[] = {&p, &rounds};
    cudaLaunchCooperativeKernel(reinterpret_cast<void*>(missingGridSync), 2, 32, arguments);
  }},
  {"surface_writers", [] { surfaceWriters<<<2, n>>>(surface()); }},
  {"texture_in_place", [] { int* p = zeros(); fetchInPlace<<<1, n>>>(textureOver(p), p); }},
  {"volatile_warp", [] { volatileWarp<<<1, 32>>>(zeros()); }},
  {"volatile_increment", [] { volatileIncrement<<<2, 1>>>(zeros()); }},
  {"volatile_without_fence", [] { volatileWithoutFence<<<2, 1>>>(zeros(), zeros()); }},
  {"read_during_maximum", [] { readDuringMaximum<<<1, n>>>(zeros(), zeros()); }},
  {"other_tile", [] { otherTile<<<1, 32>>>(zeros()); }},
};
// clang-format on
