// What the validation programs add to the workloads' helpers.
#pragma once

#include "../../tests/programs/workloads/workload.h"

constexpr unsigned allLanes = ~0u;

__device__ inline int threadIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T>
__device__ T warpSum(T value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_xor_sync(allLanes, value, distance);
  return value;
}

/// Every thread gets the sum. A kernel may use it once for each `use`.
template <int use = 0, class T>
__device__ T blockSum(T value) {
  __shared__ T partial[32];
  const int lane = threadIdx.x % 32;
  value = warpSum(value);
  if (lane == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  return warpSum(lane < blockDim.x / 32 ? partial[lane] : T(0));
}

/// Random integers below `bound`.
template <class T>
T* device_below(uint32_t seed, size_t count, uint64_t bound = 1ull << 32) {
  return device_array<T>(count, [=](uint32_t i) { return T(rand_bits(seed, i) % bound); });
}

/// Random numbers in [-1, 1), of any floating-point type.
template <class T>
T* device_reals(uint32_t seed, size_t count) {
  return device_array<T>(count, [=](uint32_t i) { return T(rand_signed(seed, i)); });
}

/// A permutation that is one cycle (Sattolo's shuffle).
inline std::vector<uint32_t> random_cycle(uint32_t seed, uint32_t count) {
  std::vector<uint32_t> next(count);
  for (uint32_t i = 0; i < count; ++i) next[i] = i;
  for (uint32_t i = count - 1; i > 0; --i) std::swap(next[i], next[rand_bits(seed, i) % i]);
  return next;
}

/// A texture over random floats. With `extent.depth` 0 it has two dimensions.
inline cudaTextureObject_t random_texture(cudaExtent extent, cudaTextureFilterMode filter) {
  const size_t depth = extent.depth ? extent.depth : 1;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMemcpy3DParms copy = {};
  CHECK(cudaMalloc3DArray(&copy.dstArray, &format, extent));
  float* texels = device_signed(9, extent.width * extent.height * depth);
  copy.srcPtr = {texels, extent.width * sizeof(float), extent.width, extent.height};
  copy.extent = {extent.width, extent.height, depth};
  copy.kind = cudaMemcpyDeviceToDevice;
  CHECK(cudaMemcpy3D(&copy));

  cudaResourceDesc resource = {cudaResourceTypeArray};
  resource.res.array.array = copy.dstArray;
  cudaTextureDesc sampler = {{cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}};
  sampler.filterMode = filter;
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  return texture;
}
