// Runs the experiments that its arguments name, for hopper_test.py. Most print what they measured.
#include <cooperative_groups.h>
#include <cuda/barrier>

#include <cstdio>
#include <string>

constexpr int rounds = 32, words = 1 << 18;

__managed__ unsigned readings[2];

/// The clocks that a round takes, once the caches are warm.
template <class Round>
__device__ void measure(int reading, Round round) {
  for (int pass = 0; pass < 2; ++pass) {
    const unsigned start = clock();
#pragma unroll 4
    for (int at = 0; at < rounds; ++at) round(at);
    __syncthreads();
    const unsigned clocks = unsigned(clock()) - start;
    if (threadIdx.x == 0 && blockIdx.x == 0) readings[reading] = clocks / rounds;
  }
}

// Blocks read what others are writing, and how long they go on depends on what they see.
__global__ void race(unsigned* data) {
  unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  for (int round = 0; round < 12; ++round) {
    const unsigned seen = data[at % 1024];
    data[(at * 7 + round) % 1024] = seen + at;
    at += seen % 5 + 1;
    if (seen % 7 == 1) break;
  }
  atomicAdd(readings, at);
}

__global__ void store(unsigned* data, int stride) {
  for (int round = 0; round < 4; ++round)
    data[((round * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x) * stride % words] = round;
}

__global__ void leaveLoop(unsigned* data, int mask) {
  unsigned x = data[threadIdx.x];
#pragma unroll 1
  for (int round = 0; round <= (threadIdx.x | mask) % 32; ++round) x = x * x + 1;
  data[threadIdx.x] = __shfl_xor_sync(~0U, x, 1);
}

__global__ void __cluster_dims__(2) neighbours(unsigned* data) {
  __shared__ unsigned own[32];
  const auto cluster = cooperative_groups::this_cluster();
  own[threadIdx.x] = 0;
  cluster.sync();
  unsigned at = threadIdx.x;
  for (int reading = 0; reading < 2; ++reading) {
    const volatile unsigned* source = cluster.map_shared_rank(own, cluster.block_rank() ^ reading);
    measure(reading, [&](int) { at += source[at]; });
  }
  cluster.sync();
  data[threadIdx.x] = at;
}

__global__ void bulk(const unsigned* data) {
  __shared__ alignas(16) char tile[32768];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  init(&landed, 1);
  for (int reading = 0; reading < 2; ++reading)
    measure(reading, [&](int) {
      cuda::memcpy_async(tile, data, cuda::aligned_size_t<16>(reading ? sizeof tile : 128), landed);
      landed.arrive_and_wait();
    });
}

__global__ void products(float* data) {
  __shared__ alignas(128) char tile[4096];
  const uint64_t matrix = __cvta_generic_to_shared(tile) >> 4;
  float d[8] = {};
  measure(0, [&](int) {
    asm volatile("wgmma.fence.sync.aligned;");
    for (int product = 0; product < 16; ++product)
      asm volatile("wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 "
                   "{%0, %1, %2, %3, %4, %5, %6, %7}, %8, %8, 1, 1, 1, 0, 0;"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]),
                     "+f"(d[6]), "+f"(d[7])
                   : "l"(matrix));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  });
  for (int at = 0; at < 8; ++at) data[at] = d[at];
}

__global__ void fetch(float* data, cudaTextureObject_t texture) {
  float x = 0;
  measure(blockDim.x > 32, [&](int) { x = tex2D<float>(texture, x + threadIdx.x % 32, 1); });
  data[words - 1] = x;
}

void fetchTexels(float* data) {
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  resource.res.pitch2D = {data, cudaCreateChannelDesc<float>(), 128, 128, 512};
  cudaTextureDesc sampling{};
  sampling.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  for (const int threads : {32, 1024}) fetch<<<1, threads>>>(data, texture);
}

void launchInClusters(unsigned* data, unsigned blocks) {
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {blocks, 1, 1};
  const cudaLaunchConfig_t configuration{blocks, 32, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&configuration, store, data, 1);
}

__global__ void halves(unsigned* data) {
  unsigned pair = threadIdx.x, factor = data[0];
  measure(0, [&](int) {
#pragma unroll
    for (int step = 0; step < 32; ++step)
      asm volatile("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(pair) : "r"(factor));
  });
  data[1 + threadIdx.x] = pair;
}

__global__ void nap(unsigned nanoseconds) { __nanosleep(nanoseconds); }

void useBriefStream() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  nap<<<1, 1, 0, stream>>>(0);
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
}

int main(int count, char** arguments) {
  unsigned* data = nullptr;
  cudaMalloc(&data, words * sizeof *data);
  cudaMemset(data, 0, words * sizeof *data);
  for (int at = 1; at < count; ++at) {
    const std::string word = arguments[at];
    if (word == "race") race<<<264, 64>>>(data);
    if (word == "dense") store<<<132, 256>>>(data, 1);
    if (word == "scattered") store<<<132, 256>>>(data, 33);
    if (word == "together") leaveLoop<<<1, 32>>>(data, 31);
    if (word == "apart") leaveLoop<<<1, 32>>>(data, 0);
    if (word == "neighbours") neighbours<<<4, 32>>>(data);
    if (word == "pair") launchInClusters(data, 2);
    if (word == "four") launchInClusters(data, 4);
    if (word == "halves") halves<<<1, 1024>>>(data);
    if (word == "nap") nap<<<1, 1>>>(50'000'000);
    if (word == "brief") useBriefStream();
    if (word == "bulk") bulk<<<1, 1>>>(data);
    if (word == "products") products<<<1, 128>>>(reinterpret_cast<float*>(data));
    if (word == "texels") fetchTexels(reinterpret_cast<float*>(data));
  }
  if (cudaDeviceSynchronize() != cudaSuccess) return 3;
  std::printf("%u %u\n", readings[0], readings[1]);
}
