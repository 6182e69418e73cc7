// Planted bugs, one to a run: `bugs NAME`. A comment `// NAME: KIND` marks the line that the
// finding must name, and `// NAME: other` the other side of a race.
#include <cuda_pipeline.h>
#include <mma.h>

#include <functional>
#include <map>
#include <string>

#define T threadIdx.x
constexpr int n = 64;

// Bounds and alignment.

__global__ void writePastEnd(int* p) {
  p[T + 1] = T; // write_past_end: out-of-bounds
}
__global__ void readPastEnd(int* p, int* q) {
  q[T] = p[T + 1]; // read_past_end: out-of-bounds
}
__global__ void readBeforeStart(int* p, int* q) {
  q[T] = p[int(T) - 1]; // read_before_start: out-of-bounds
}
__global__ void oneBytePast(char* p) {
  p[T] = 1; // one_byte_past: out-of-bounds
}
__global__ void vectorPastEnd(int4* p, int4* q) {
  q[T] = p[T]; // vector_past_end: out-of-bounds
}
__global__ void intoNeighbour(int* p) {
  p[128 + T] = T; // into_neighbour: out-of-bounds
}
__global__ void atomicPastEnd(int* p) {
  atomicAdd(p + T + 1, 1); // atomic_past_end: out-of-bounds
}
__global__ void nullPointer(int* p) {
  p[T] = T; // null_pointer: out-of-bounds
}
__global__ void hostPointer(int* p) {
  p[T] = T + 1; // host_pointer: out-of-bounds
}
__device__ __forceinline__ void put(int* p, int i) {
  p[i] = i; // inlined: out-of-bounds
}
__global__ void inlined(int* p) {
  put(p, 2 * T); // inlined: caller
}
__device__ int counts[n];
__global__ void variablePastEnd(int shift) {
  counts[T + shift] = T; // variable_past_end: out-of-bounds
}
__constant__ int table[n];
__global__ void constantPastEnd(int* p, int shift) {
  p[T] = table[T + shift]; // constant_past_end: out-of-bounds
}
__global__ void sharedPastEnd(int* p, int shift) {
  __shared__ int s[n], next[n];
  s[T] = next[T] = T;
  __syncthreads();
  s[T + shift] = T; // shared_into_neighbour: out-of-bounds
  __syncthreads();
  p[T] = s[n - 1 - T] + next[n - 1 - T];
}
__global__ void sharedBeforeStart(int* p) {
  __shared__ int s[n];
  s[T] = T;
  __syncthreads();
  p[T] = s[int(T) - 1]; // shared_before_start: out-of-bounds
}
__global__ void dynamicShared(int* p) {
  extern __shared__ int dynamic[];
  dynamic[T] = T; // dynamic_shared_too_small: out-of-bounds
  __syncthreads();
  p[T] = dynamic[0];
}
__global__ void localPastEnd(int* p, int at) {
  int own[16];
  for (int i = 0; i < 16; i++) own[i] = p[i];
  p[16 + T] = own[at]; // local_past_end: out-of-bounds
}
__global__ void fragmentPastEnd(float* p) {
  using namespace nvcuda::wmma;
  fragment<accumulator, 16, 16, 16, float> tile;
  fill_fragment(tile, 1);
  store_matrix_sync(p, tile, 16, mem_row_major); // fragment_past_end: out-of-bounds
}
__global__ void misalignedGlobal(char* p) {
  *reinterpret_cast<int*>(p + 2) = 1; // misaligned_global: misaligned
}
__global__ void misalignedShared(int* p, int shift) {
  __shared__ int s[2 * n];
  s[T] = s[n + T] = T;
  __syncthreads();
  p[T] = reinterpret_cast<int2*>(s + shift)[T / 2].x * // misaligned_shared: misaligned
         reinterpret_cast<int2*>(s + shift)[T / 2].y;
}

// Lifetimes and unwritten memory.

__global__ void writeFreed(int* p) {
  p[T] = T + 2; // write_after_free: use-after-free
}
__global__ void readFreed(int* p, int* q) {
  q[T] = p[T] + 1; // read_after_reuse: use-after-free
}
__global__ void unwrittenGlobal(int* p, int* q) {
  q[T] = 2 * p[T]; // unwritten_global: unwritten-read
}
__global__ void halfCopied(int* p, int* q) {
  q[T] = p[T]; // half_copied: unwritten-read
}
__global__ void unwrittenCounter(int* p) {
  atomicAdd(p, 1); // unwritten_counter: unwritten-read
}
__global__ void unwrittenCondition(int* p, int* q) {
  if (p[T] > 0) atomicAdd(q, 1); // unwritten_condition: unwritten-read
}
__global__ void unwrittenShared(int* p) {
  __shared__ int s[n];
  if (T < n - 1) s[T] = T;
  __syncthreads();
  p[T] = s[n - 1 - T]; // unwritten_shared: unwritten-read
}
__global__ void unwrittenSum(int* p, int count) {
  __shared__ int s[n];
  if (T % 2) s[T] = T;
  __syncthreads();
  int sum = 0;
#pragma unroll 1
  for (int i = 0; i < count; i++) sum += s[i]; // unwritten_in_sum: unwritten-read
  if (T == 0) *p = sum;
}
__global__ void unwrittenBins(int* p) {
  __shared__ int bins[8];
  atomicAdd(&bins[T % 8], 1); // unwritten_bins: unwritten-read
  __syncthreads();
  p[T] = bins[T % 8];
}

// Races.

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
__global__ void produce(int* p) {
  p[T] = T + 1; // missing_event: other
}
__global__ void consume(int* p, int* q) {
  q[T] = p[T] + 3; // missing_event: stream-race
}
__global__ void beforeDownload(int* p) {
  p[T] = T + 4; // early_download: stream-race
}
__global__ void afterUpload(int* p) {
  p[T] *= 2; // late_upload: stream-race
}

// Synchronisation.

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

template <class Element = int>
Element* fresh(size_t bytes = 4 * n) {
  Element* p;
  cudaMalloc(&p, bytes);
  return p;
}
template <class Element = int>
Element* zeros(size_t bytes = 4 * n) {
  Element* p = fresh<Element>(bytes);
  cudaMemset(p, 0, bytes);
  cudaDeviceSynchronize();
  return p;
}
cudaStream_t stream() {
  cudaStream_t made;
  cudaStreamCreate(&made);
  return made;
}
int* pinned() {
  int* p;
  cudaMallocHost(&p, 4 * n);
  return p;
}
int* freed() {
  int* p = zeros();
  cudaFree(p);
  return p;
}

int host[2 * n];

// clang-format off
const std::map<std::string, std::function<void()>> bugs{
  {"write_past_end", [] { writePastEnd<<<1, n>>>(zeros()); }},
  {"read_past_end", [] { readPastEnd<<<1, n>>>(zeros(), zeros()); }},
  {"read_before_start", [] { int *q = zeros(), *p = zeros(); readBeforeStart<<<1, n>>>(p, q); }},
  {"one_byte_past", [] { oneBytePast<<<1, 62>>>(zeros<char>(61)); }},
  {"vector_past_end", [] { vectorPastEnd<<<1, 4>>>(zeros<int4>(60), zeros<int4>()); }},
  {"into_neighbour", [] { int* p = zeros(512); zeros(512); intoNeighbour<<<1, n>>>(p); }},
  {"atomic_past_end", [] { atomicPastEnd<<<1, n>>>(zeros()); }},
  {"null_pointer", [] { nullPointer<<<1, n>>>(nullptr); }},
  {"host_pointer", [] { hostPointer<<<1, n>>>(host); }},
  {"inlined", [] { inlined<<<1, n>>>(zeros()); }},
  {"variable_past_end", [] { variablePastEnd<<<1, n>>>(1); }},
  {"constant_past_end", [] { constantPastEnd<<<1, n>>>(zeros(), 1); }},
  {"shared_into_neighbour", [] { sharedPastEnd<<<1, n>>>(zeros(), 1); }},
  {"shared_before_start", [] { sharedBeforeStart<<<1, n>>>(zeros()); }},
  {"dynamic_shared_too_small", [] { dynamicShared<<<1, n, 4 * n - 4>>>(zeros()); }},
  {"local_past_end", [] { localPastEnd<<<1, 1>>>(zeros(), 16); }},
  {"fragment_past_end", [] { fragmentPastEnd<<<1, 32>>>(zeros<float>(960)); }},
  {"misaligned_global", [] { misalignedGlobal<<<1, 1>>>(zeros<char>()); }},
  {"misaligned_shared", [] { misalignedShared<<<1, n>>>(zeros(), 1); }},
  {"write_after_free", [] { zeros(); writeFreed<<<1, n>>>(freed()); }},
  {"read_after_reuse", [] { int *p = freed(), *q = zeros(); readFreed<<<1, n>>>(p, q); }},
  {"unwritten_global", [] { unwrittenGlobal<<<1, n>>>(fresh(), zeros()); }},
  {"half_copied", [] {
    int* p = fresh();
    cudaMemcpy(p, host, 2 * n, cudaMemcpyHostToDevice);
    halfCopied<<<1, n>>>(p, zeros());
  }},
  {"unwritten_counter", [] { unwrittenCounter<<<1, n>>>(fresh()); }},
  {"unwritten_condition", [] { unwrittenCondition<<<1, n>>>(fresh(), zeros()); }},
  {"unwritten_shared", [] { unwrittenShared<<<1, n>>>(zeros()); }},
  {"unwritten_in_sum", [] { unwrittenSum<<<1, n>>>(zeros(), n); }},
  {"unwritten_bins", [] { unwrittenBins<<<1, n>>>(zeros()); }},
  {"double_free", [] {
    cudaFree(freed()); // double_free: bad-free
  }},
  {"free_inside", [] {
    cudaFree(zeros() + 1); // free_inside: bad-free
  }},
  {"free_pinned", [] {
    cudaFree(pinned()); // free_pinned: bad-free
  }},
  {"copy_too_long", [] {
    cudaMemcpy(zeros(), host, 4 * n + 1, cudaMemcpyHostToDevice); // copy_too_long: bad-copy
  }},
  {"copy_backwards", [] {
    cudaMemcpy(host, zeros(), 4 * n, cudaMemcpyHostToDevice); // copy_backwards: bad-copy
  }},
  {"fill_freed", [] {
    cudaMemset(freed(), 0, 4); // fill_freed: bad-copy
  }},
  {"leak", [] {
    void* p;
    cudaMalloc(&p, 100); // leak: leak
  }},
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
  {"missing_event", [] {
    int *p = zeros(), *q = zeros();
    produce<<<1, n, 0, stream()>>>(p);
    consume<<<1, n, 0, stream()>>>(p, q);
  }},
  {"early_download", [] {
    int *p = zeros(), *to = pinned();
    beforeDownload<<<1, n, 0, stream()>>>(p);
    cudaMemcpyAsync(to, p, 4 * n, cudaMemcpyDeviceToHost, stream()); // early_download: other
  }},
  {"late_upload", [] {
    int *p = zeros(), *from = pinned();
    cudaMemcpyAsync(p, from, 4 * n, cudaMemcpyHostToDevice, stream()); // late_upload: other
    afterUpload<<<1, n, 0, stream()>>>(p);
  }},
  {"skipped_barrier", [] { skippedBarrier<<<1, n>>>(zeros()); }},
  {"barrier_in_loop", [] { barrierInLoop<<<1, n>>>(zeros()); }},
  {"two_barriers", [] { twoBarriers<<<1, n>>>(zeros(), zeros()); }},
  {"shuffle_mask", [] { shuffleMask<<<1, 32>>>(zeros()); }},
  {"ballot_mask", [] { ballotMask<<<1, 32>>>(zeros()); }},
  {"different_masks", [] { differentMasks<<<1, 32>>>(zeros()); }},
  {"barrier_deadlock", [] { barrierDeadlock<<<1, n>>>(); }},
};
// clang-format on

int main(int count, char** arguments) {
  if (count != 2) return 2;
  bugs.at(arguments[1])();
  cudaDeviceSynchronize();
}
