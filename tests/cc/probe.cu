// Prints what a program sees of its board, and which of its images was loaded.
#include <cstdio>
#include <cstring>

__global__ void architecture(int* out) {
#ifdef __CUDA_ARCH__
  *out = __CUDA_ARCH__;
#endif
}

// Holds so many values at once that a full block runs out of registers.
__global__ void hungry(volatile int* data) {
  int values[56];
#pragma unroll
  for (int i = 0; i < 56; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < 56; ++i) data[i] = values[55 - i];
}

static void showImage(int* memory) {
  int value = 0;
  architecture<<<1, 1>>>(memory);
  if (const cudaError_t error = cudaGetLastError()) {
    puts(cudaGetErrorName(error));
    return;
  }
  cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost);
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, architecture);
  printf("arch %d ptx %d binary %d\n", value, attributes.ptxVersion, attributes.binaryVersion);
}

static void showLimits(int* memory) {
  int count = 0;
  cudaDeviceProp device;
  cudaGetDeviceCount(&count);
  cudaGetDeviceProperties(&device, count - 1);
  printf("%d x %s, %d.%d, %d SMs, %zu MB\n", count, device.name, device.major, device.minor,
         device.multiProcessorCount, device.totalGlobalMem >> 20);

  const auto outcome = [](const char* what) {
    printf("%s %s\n", what, cudaGetLastError() == cudaSuccess ? "yes" : "no");
  };
  architecture<<<1, 1024>>>(memory);
  outcome("1024 threads");
  architecture<<<dim3(1, 1, 2), 1>>>(memory);
  outcome("3-D grid");
  architecture<<<65536, 1>>>(memory);
  outcome("65536 blocks");
  architecture<<<1, 1, 20000>>>(memory);
  outcome("20000 shared bytes");
  void* large = nullptr;
  cudaMalloc(&large, size_t{1} << 30);
  outcome("1 GB");
  hungry<<<1, device.maxThreadsPerBlock>>>(memory);
  printf("hungry %s\n", cudaGetErrorName(cudaGetLastError()));
}

int main(int count, char** words) {
  int* memory = nullptr;
  cudaMalloc(&memory, 1024);
  count > 1 && strcmp(words[1], "limits") == 0 ? showLimits(memory) : showImage(memory);
  return cudaDeviceSynchronize();
}
