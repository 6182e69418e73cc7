// nvcc: -arch=compute_90
// CUB's warp and block collectives, and the device-wide algorithms that Thrust does not reach.
#include "digest.h"
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/warp/warp_merge_sort.cuh>

constexpr int threads = 128, items = 4, blocks = 24, count = threads * items * blocks;
using Items = int[items];
using Less = cuda::std::less<int>;

// Each step changes a thread's items with one collective.
#define STEP(name, ...)                                                                            \
  struct name {                                                                                    \
    using Collective = __VA_ARGS__;                                                                \
    static __device__ void run(Collective&& collective, Items& own);                               \
  };                                                                                               \
  __device__ void name::run(Collective&& collective, Items& own)

STEP(RakingScan, cub::BlockScan<int, threads>) { collective.ExclusiveSum(own, own); }
STEP(WarpScans, cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>) {
  collective.InclusiveScan(own, own, cuda::maximum<>());
}
STEP(Reduce, cub::BlockReduce<int, threads, cub::BLOCK_REDUCE_RAKING>) {
  const int sum = collective.Sum(own);
  if (threadIdx.x == 0) own[0] = sum;
}
STEP(RadixSort, cub::BlockRadixSort<int, threads, items>) { collective.SortDescending(own); }
STEP(MergeSort, cub::BlockMergeSort<int, threads, items>) { collective.Sort(own, Less()); }
STEP(Exchange, cub::BlockExchange<int, threads, items>) { collective.StripedToBlocked(own, own); }
STEP(Difference, cub::BlockAdjacentDifference<int, threads>) {
  collective.SubtractLeft(own, own, cuda::std::minus<>());
}
STEP(Heads, cub::BlockDiscontinuity<int, threads>) {
  Items flags;
  collective.FlagHeads(flags, own, Less());
  memcpy(own, flags, sizeof own);
}
STEP(Histogram, cub::BlockHistogram<int, threads, items, threads>) {
  __shared__ int bins[threads];
  for (int& item : own) item &= threads - 1;
  collective.Histogram(own, bins);
  __syncthreads();
  own[0] = bins[threadIdx.x];
}

template <class Step>
__global__ void onBlocks(const int* in, int* out) {
  using Load = cub::BlockLoad<int, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<int, threads, items, cub::BLOCK_STORE_VECTORIZE>;
  __shared__ typename Step::Collective::TempStorage storage;
  Items own;
  Load().Load(in + blockIdx.x * threads * items, own);
  Step::run(typename Step::Collective(storage), own);
  Store().Store(out + blockIdx.x * threads * items, own);
}

// Logical warps of 8, 7 and 32 lanes.
__global__ void onWarps(const int* in, int* out) {
  using Sort = cub::WarpMergeSort<int, items, 8>;
  __shared__ Sort::TempStorage sorting[threads / 8];
  __shared__ cub::WarpScan<int, 7>::TempStorage scanning[threads / 32];
  __shared__ cub::WarpReduce<int>::TempStorage reducing[threads / 32];
  const int first = (blockIdx.x * threads + threadIdx.x) * items, warp = threadIdx.x / 32;
  Items own;
  memcpy(own, in + first, sizeof own);
  Sort(sorting[threadIdx.x / 8]).Sort(own, Less());
  if (threadIdx.x % 32 < 7) cub::WarpScan<int, 7>(scanning[warp]).InclusiveSum(own[0], own[0]);
  const bool isHead = own[2] % 5 == 0;
  const int sum = cub::WarpReduce<int>(reducing[warp]).HeadSegmentedSum(own[1], isHead);
  if (isHead) own[1] = sum;
  memcpy(out + first, own, sizeof own);
}

int main() {
  int *in = managed<int>(count), *out = managed<int>(count), *other = managed<int>(count);
  int* offsets = managed<int>(33);
  cudaDeviceSynchronize();
  for (int i = 0; i < count; i++) in[i] = int(scramble(i / 3 + i % 7 / 6) % 4000) - 1000;
  for (int i = 0; i <= 32; i++) offsets[i] = i * i * count / 1024;

#define RUN(...) __VA_ARGS__<<<blocks, threads>>>(in, out), digest(#__VA_ARGS__, out, count)
  RUN(onBlocks<RakingScan>), RUN(onBlocks<WarpScans>), RUN(onBlocks<Reduce>);
  RUN(onBlocks<RadixSort>), RUN(onBlocks<MergeSort>), RUN(onBlocks<Exchange>);
  RUN(onBlocks<Difference>), RUN(onBlocks<Heads>), RUN(onBlocks<Histogram>), RUN(onWarps);

  size_t bytes = 1 << 22;
  char* scratch = managed<char>(bytes);
#define CALL(name, ...) cub::name(scratch, bytes, __VA_ARGS__), digest(#name, out, count)
  CALL(DeviceHistogram::HistogramEven, in, out, 101, -1000, 3000, count);
  CALL(DeviceRunLengthEncode::Encode, in, other, out, out + count - 1, count);
  CALL(DeviceSegmentedReduce::Max, in, out, 32, offsets, offsets + 1);
  CALL(DeviceSegmentedRadixSort::SortKeys, in, out, count, 32, offsets, offsets + 1);
}
