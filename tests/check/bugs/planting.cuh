#pragma once

#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <string>

#define T threadIdx.x
constexpr int n = 64;

std::map<std::string, std::function<void()>> bugs;
struct Planted {
  Planted(std::initializer_list<decltype(bugs)::value_type> more) { bugs.insert(more); }
};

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
int* managed() {
  int* p;
  cudaMallocManaged(&p, 4 * n);
  return p;
}
int* freed() {
  int* p = zeros();
  cudaFree(p);
  return p;
}

int host[2 * n];

cudaTextureObject_t textureOver(int* p) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {p, cudaCreateChannelDesc<int>(), 4 * n};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t made;
  cudaCreateTextureObject(&made, &resource, &sampling, nullptr);
  return made;
}
cudaSurfaceObject_t surface() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  cudaMallocArray(&resource.res.array.array, &format, n, 0, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t made;
  cudaCreateSurfaceObject(&made, &resource);
  return made;
}
