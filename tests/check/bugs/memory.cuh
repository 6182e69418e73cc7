// Bounds, alignment, lifetimes and unwritten memory.
#include "planting.cuh"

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
__global__ void unwrittenInTree(int* p, int count) {
  __shared__ int s[n];
  if (T < count) s[T] = T;
#pragma unroll 1
  for (int gap = n / 2; gap > 0; gap /= 2) {
    __syncthreads();
    if (T < gap) s[T] += s[T + gap]; // unwritten_in_tree: unwritten-read
  }
  __syncthreads();
  p[T] = s[0];
}
__global__ void unwrittenBins(int* p) {
  __shared__ int bins[8];
  atomicAdd(&bins[T % 8], 1); // unwritten_bins: unwritten-read
  __syncthreads();
  p[T] = bins[T % 8];
}


__global__ void localIntoNeighbour(int* p, int at) {
  int first[16], second[16];
  for (int i = 0; i < 16; i++) first[i] = second[i] = p[i];
  first[at] = 1; // local_into_neighbour: out-of-bounds
  second[at / 2] = 2;
  p[0] = first[p[20]] + second[p[21]];
}
__global__ void sharedCopyPastEnd(int* p, int shift) {
  __shared__ int s[n], copy[n];
  s[T] = T;
  __syncthreads();
  copy[T] = s[T + shift]; // shared_copy_past_end: out-of-bounds
  __syncthreads();
  p[T] = copy[n - 1 - T];
}
__device__ int* blocks[n];
__global__ void heapPastEnd(int at) {
  blocks[T] = static_cast<int*>(malloc(16));
  __syncthreads();
  blocks[T][at] = T; // heap_past_end: out-of-bounds
}
__global__ void takeBlock() {
  blocks[T] = static_cast<int*>(malloc(16)); // heap_leak: leak
}
__global__ void freeBlock() {
  free(blocks[T]); // heap_double_free: bad-free
}
__global__ void writeBlock() {
  *blocks[T] = T; // heap_after_free: use-after-free
}
__global__ void readBlock(int* p) {
  p[T] = *blocks[T] + 1; // heap_unwritten: unwritten-read
}
__global__ void writePooled(int* p) {
  p[T] = T + 5; // pool_after_free: use-after-free
}
__global__ void readCopied(int* p) {
  p[T] *= 3; // unwritten_copied: unwritten-read
}
__global__ void setThree(float4* p) { p[T].x = p[T].y = p[T].z = T; }
__global__ void sumFour(float4* p, float* q) {
  const float4 v = p[T]; // unwritten_component: unwritten-read
  q[T] = v.x + v.y + v.z + v.w;
}
__global__ void fetchFreed(cudaTextureObject_t texture, int* q) {
  q[T] = tex1Dfetch<int>(texture, T); // texture_after_free: use-after-free
}
__global__ void fetchUnwritten(cudaTextureObject_t texture, int* q) {
  q[T] = tex1Dfetch<int>(texture, T) + 1; // unwritten_texture: unwritten-read
}
__global__ void surfacePastEnd(cudaSurfaceObject_t surface) {
  surf1Dwrite(int(T), surface, 4 * (T + 1)); // surface_past_end: out-of-bounds
}
__global__ void unwrittenTotal(int* p, int* q, int count) {
  for (int i = 0; i < count; i++) q[T] += p[i]; // unwritten_total: unwritten-read
}
__global__ void unwrittenWarpSums(int* p) {
  __shared__ int sums[32];
  if (T % 32 == 0) sums[T / 32] = p[T];
  __syncthreads();
  if (T >= 32) return;
  int sum = sums[T]; // unwritten_shuffled: unwritten-read
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(~0U, sum, gap);
  if (T == 0) *p = sum;
}
__global__ void unwrittenChoice(int* p, int* q, int count) {
  q[T] = T < count ? p[T] : 0; // unwritten_chosen: unwritten-read
}
__global__ void unwrittenPrinted(int* p) {
  printf("%d\n", *p); // unwritten_printed: unwritten-read
}
__global__ void unwrittenPairs(int* p, int* q) {
  q[2 * T] = p[2 * T], q[2 * T + 1] = p[2 * T + 1]; // unwritten_pairs: unwritten-read
}
__constant__ int weights[n], offsets[n];
__global__ void constantIntoNeighbour(int* p, int shift) {
  p[T] = weights[T + shift] + offsets[int(T) - shift]; // constant_into_neighbour: out-of-bounds
}
__device__ __noinline__ void countUp(int* to, int count) {
  for (int i = 0; i < count; i++) to[i] = i; // local_in_callee: out-of-bounds
}
__global__ void localInCallee(int* p, int count) {
  int first[4], second[4];
  countUp(second, 4);
  countUp(first, count); // local_in_callee: caller
  *p = first[p[1]] + second[p[2]];
}

// clang-format off
const Planted memoryBugs{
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
  {"unwritten_in_tree", [] { unwrittenInTree<<<1, n>>>(zeros(), 40); }},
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
  {"local_into_neighbour", [] { localIntoNeighbour<<<1, 1>>>(zeros(), 17); }},
  {"shared_copy_past_end", [] { sharedCopyPastEnd<<<1, n>>>(zeros(), 1); }},
  {"heap_past_end", [] { heapPastEnd<<<1, n>>>(4); }},
  {"heap_leak", [] { takeBlock<<<1, 1>>>(); }},
  {"heap_double_free", [] { takeBlock<<<1, 1>>>(); freeBlock<<<1, 1>>>(); freeBlock<<<1, 1>>>(); }},
  {"heap_after_free", [] { takeBlock<<<1, n>>>(); freeBlock<<<1, n>>>(); writeBlock<<<1, n>>>(); }},
  {"heap_unwritten", [] { takeBlock<<<1, n>>>(); readBlock<<<1, n>>>(zeros()); }},
  {"pool_after_free", [] {
    int* p;
    cudaMallocAsync(&p, 4 * n, nullptr);
    cudaFreeAsync(p, nullptr);
    writePooled<<<1, n>>>(p);
  }},
  {"unwritten_copied", [] {
    int* p = fresh();
    cudaMemcpy(p, fresh(), 4 * n, cudaMemcpyDeviceToDevice);
    readCopied<<<1, n>>>(p);
  }},
  {"unwritten_component", [] {
    float4* p = fresh<float4>(16 * n);
    setThree<<<1, n>>>(p);
    sumFour<<<1, n>>>(p, zeros<float>());
  }},
  {"texture_after_free", [] {
    int *p = zeros(), *q = zeros();
    const cudaTextureObject_t texture = textureOver(p);
    cudaFree(p);
    fetchFreed<<<1, n>>>(texture, q);
  }},
  {"unwritten_texture", [] { fetchUnwritten<<<1, n>>>(textureOver(fresh()), zeros()); }},
  {"surface_past_end", [] { surfacePastEnd<<<1, n>>>(surface()); }},
  {"unwritten_total", [] { unwrittenTotal<<<1, n>>>(zeros(), fresh(), 9); }},
  {"unwritten_shuffled", [] { unwrittenWarpSums<<<1, n>>>(zeros()); }},
  {"unwritten_chosen", [] { unwrittenChoice<<<1, n>>>(fresh(), zeros(), 40); }},
  {"unwritten_printed", [] { unwrittenPrinted<<<1, 1>>>(fresh()); }},
  {"unwritten_pairs", [] { unwrittenPairs<<<1, 32>>>(fresh(), zeros()); }},
  {"constant_into_neighbour", [] { constantIntoNeighbour<<<1, n>>>(zeros(), 1); }},
  {"local_in_callee", [] { localInCallee<<<1, 1>>>(zeros(), 5); }},
  {"copy_overlaps", [] {
    int* p = zeros();
    cudaMemcpy(p + 1, p, n, cudaMemcpyDeviceToDevice); // copy_overlaps: bad-copy
  }},
};
// clang-format on
