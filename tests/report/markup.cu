// A program with markup in its names and lines. Its input is how often to launch each kernel.
#include <cstdio>

template <int>
struct Tag {};

template <class>
__global__ void halve(float* data) {
  float x = data[threadIdx.x];
#pragma unroll 4
  for (int i = 0; i < 64; ++i) // </script><!-- {{data}}
    x = x * 0.3 + 1;           // <img src=x onerror=alert(1)>
  data[threadIdx.x] = x;
}

__global__ void idle() {}

int main() {
  int halves = 0, idles = 1;
  if (scanf("%d %d", &halves, &idles) < 1) return 2;
  float *data = nullptr, zeros[128] = {};
  cudaMalloc(&data, sizeof zeros);
  cudaMemcpy(data, zeros, sizeof zeros, cudaMemcpyHostToDevice);
  while (halves-- > 0) halve<Tag<1>><<<30, 128>>>(data);
  while (idles-- > 0) idle<<<1, 32>>>();
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
