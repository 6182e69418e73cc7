// nvcc: -lcuda
// Clusters through cooperative groups, and right and wrong launches of them.
#include "../api/show.h"
#include "samples.h"

#include <cooperative_groups.h>
#include <cuda.h>

namespace cg = cooperative_groups;

constexpr int binsPerBlock = 96;

/// The bins are spread over the shared memory of a cluster's blocks.
__global__ void histogram(unsigned* totals, const unsigned* values, int count) {
  extern __shared__ unsigned bins[];
  const cg::cluster_group cluster = cg::this_cluster();
  const cg::grid_group grid = cg::this_grid();
  for (unsigned i = threadIdx.x; i < binsPerBlock; i += blockDim.x) bins[i] = 0;
  cluster.sync();
  for (int i = grid.thread_rank(); i < count; i += grid.size()) {
    const unsigned bin = values[i] % (binsPerBlock * cluster.num_blocks());
    atomicAdd(cluster.map_shared_rank(bins, bin / binsPerBlock) + bin % binsPerBlock, 1);
  }
  cluster.sync();
  for (unsigned i = threadIdx.x; i < binsPerBlock; i += blockDim.x)
    atomicAdd(&totals[cluster.block_rank() * binsPerBlock + i], bins[i]);
}

__device__ __noinline__ unsigned readNext(const unsigned* own) {
  const cg::cluster_group cluster = cg::this_cluster();
  return *cluster.map_shared_rank(own, (cluster.block_rank() + 1) % cluster.num_blocks());
}

/// Values go round a ring of blocks, with work between the two halves of the barrier.
__global__ void __cluster_dims__(2, 1, 3) ring(unsigned* results) {
  __shared__ unsigned slots[2][40];
  const cg::cluster_group cluster = cg::this_cluster();
  const dim3 inside = cluster.block_index(), place = cg::this_grid().cluster_index();
  unsigned value =
      cluster.thread_rank() + 1000 * (inside.x + 2 * inside.z + 7 * place.y + 13 * place.z);
  for (int round = 0; round < 9; round++) {
    unsigned* slot = &slots[round % 2][threadIdx.x];
    *slot = value;
    auto token = cluster.barrier_arrive();
    value = value * 3 + cluster.query_shared_rank(slot);
    cluster.barrier_wait(static_cast<decltype(token)&&>(token));
    value += readNext(slot);
  }
  cluster.sync();
  results[cg::this_grid().block_rank() * blockDim.x + threadIdx.x] = value;
}

/// Each cluster waits for the one before it, so some must give way to others.
__global__ void __cluster_dims__(2) relay(volatile unsigned* totals) {
  __shared__ unsigned share;
  const cg::cluster_group cluster = cg::this_cluster();
  const unsigned index = gridDim.x / 2 - 1 - blockIdx.x / 2;
  share = blockIdx.x + 1;
  cluster.sync();
  if (cluster.thread_rank() == 0) {
    while (index != 0 && totals[index - 1] == 0) {
    }
    totals[index] = (index != 0 ? totals[index - 1] : 0) + share * readNext(&share);
  }
  cluster.sync();
}

__global__ void describe(unsigned* results) {
  const cg::cluster_group cluster = cg::this_cluster();
  cluster.sync();
  results[0] = __clusterDimIsSpecified();
  results[1] = cluster.num_blocks();
  results[2] = gridDim.x;
  results[3] = blockDim.x;
}

__global__ void __cluster_dims__() needsCluster() {}
__global__ void __launch_bounds__(128, 1, 2) atMostTwo() {}
__global__ void __block_size__((64, 1, 1), (2, 1, 1)) countsClusters(unsigned* results) {
  results[2] = gridDim.x;
  results[3] = blockDim.x;
}

__global__ void __cluster_dims__(2) strays(unsigned* results) {
  __shared__ unsigned own;
  cg::this_cluster().sync();
  *results = *cg::this_cluster().map_shared_rank(&own, 5);
}

struct Config : cudaLaunchConfig_t {
  Config(dim3 grid, dim3 cluster, size_t sharedBytes = binsPerBlock * 4)
      : cudaLaunchConfig_t{grid, 128, sharedBytes, nullptr, &attribute, 1} {
    attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  }
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
};

template <class... Parameters, class... Arguments>
cudaError_t launch(const Config& config, void (*kernel)(Parameters...), Arguments... arguments) {
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

void checkResults() {
  constexpr int count = 50000;
  unsigned* values = managed<unsigned>(count);
  for (int i = 0; i < count; i++) values[i] = randomWord();
  DO(cudaFuncSetAttribute(histogram, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  for (const unsigned blocks : {1, 3, 16}) {
    unsigned* totals = managed<unsigned>(blocks * binsPerBlock);
    DO(launch({48, blocks}, histogram, totals, values, count));
    report("histogram", totals, blocks * binsPerBlock * 4);
  }

  unsigned* results = managed<unsigned>(4 * 2 * 6 * 40);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  DO(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  ring<<<dim3(4, 2, 6), 40, 0, cudaStreamPerThread>>>(results);
  DO(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  DO(cudaGraphInstantiate(&executable, graph));
  DO(cudaGraphLaunch(executable, cudaStreamPerThread));
  report("ring", results, 4 * 2 * 6 * 40 * 4);

  results = managed<unsigned>(20);
  relay<<<40, 32>>>(results);
  report("relay", results, 20 * 4);
}

void checkLaunches() {
  unsigned* seen = managed<unsigned>(4);
  const auto show = [&](const char* name) {
    printf("%s: %d", name, cudaGetLastError());
    DO(cudaDeviceSynchronize());
    printf(", %u %u %u %u\n", seen[0], seen[1], seen[2], seen[3]);
  };
  describe<<<4, 32>>>(seen);
  show("no cluster");
  launch({4, 1}, describe, seen);
  show("cluster of one");
  countsClusters<<<3, 1>>>(seen);
  show("grid of clusters");
  SHOW(launch({6, 4}, describe, seen));
  SHOW(launch({16, 16}, describe, seen));
  SHOW(launch({4, dim3(2, 0, 1)}, describe, seen));
  SHOW(launch({4, 4}, relay, seen));
  SHOW(launch({4, 4}, atMostTwo));
  SHOW(launch({4, 2}, atMostTwo));
  SHOW(launch({4, 2}, needsCluster));
  SHOW((needsCluster<<<4, 32>>>(), cudaGetLastError()));
  SHOW((relay<<<3, 32>>>(seen), cudaGetLastError()));
  cudaFuncAttributes attributes;
  DO(cudaFuncGetAttributes(&attributes, needsCluster));
  SHOW(attributes.clusterDimMustBeSet);
  DO(cudaFuncGetAttributes(&attributes, ring));
  SHOW(attributes.clusterDimMustBeSet);
  SHOW(attributes.requiredClusterDepth);
}

void checkOccupancy() {
  const auto show = [](const char* name, const void* kernel, Config& config) {
    int clusters = -1, largest = -1;
    const int status = cudaOccupancyMaxActiveClusters(&clusters, kernel, &config);
    const int other = cudaOccupancyMaxPotentialClusterSize(&largest, kernel, &config);
    // How many of the larger ones fit depends on which of a chip's SMs work.
    const bool isExact = verbose || config.attribute.val.clusterDim.x <= 2;
    printf("%s: %d, %d; %d, %d\n", name, status, isExact || clusters < 1 ? clusters : 1, other,
           largest);
  };
  constexpr size_t large = 200 << 10;
  DO(cudaFuncSetAttribute(histogram, cudaFuncAttributeMaxDynamicSharedMemorySize, large));
  for (const size_t bytes : {size_t{0}, large / 4, large, large + 1})
    for (const unsigned blocks : {1, 2, 4, 8, 16, 32}) {
      Config config(blocks, blocks, bytes);
      show("histogram", reinterpret_cast<const void*>(histogram), config);
    }
  Config config(16, 16), none(16, 2);
  none.numAttrs = 0;
  show("portable", reinterpret_cast<const void*>(describe), config);
  show("no size", reinterpret_cast<const void*>(describe), none);
  show("own size", reinterpret_cast<const void*>(relay), none);
  show("own limit", reinterpret_cast<const void*>(atMostTwo), none);

  CUfunction function;
  DO(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(relay)));
  const CUlaunchConfig driver{2, 1, 1, 512, 1, 1};
  int count = 0;
  SHOW((cuOccupancyMaxActiveClusters(&count, function, &driver), count));
  SHOW((cuOccupancyMaxPotentialClusterSize(&count, function, &driver), count));
  SHOW(cuOccupancyMaxActiveClusters(nullptr, function, &driver));
}

int main(int argc, char**) {
  verbose = argc > 1;
  checkResults();
  checkLaunches();
  checkOccupancy();
  strays<<<2, 32>>>(managed<unsigned>(1));
  SHOW(cudaDeviceSynchronize());
}
