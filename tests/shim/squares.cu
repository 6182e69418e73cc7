// Built into executables and libraries in every way that the shim must take over.
#include <cuda_runtime.h>

__global__ void addSquares(int* sum) { atomicAdd(sum, threadIdx.x * threadIdx.x); }

// The program's own, in spite of its name.
extern "C" __attribute__((noinline)) int cudaThreadsFor(int n) { return n + 1; }

static int launch(int n) {
  int* sum = nullptr;
  if (cudaError_t status = cudaMallocManaged(&sum, sizeof *sum)) return -status;
  *sum = 0;
  addSquares<<<1, cudaThreadsFor(n)>>>(sum);
  if (cudaError_t status = cudaDeviceSynchronize()) return -status;
  return *sum;
}

// A constructor that calls CUDA runs before the program does.
static int devices;
static const cudaError_t early = cudaGetDeviceCount(&devices);

/// The sum of the squares up to n, or minus a CUDA error.
extern "C" int sumOfSquares(int n) { return early ? -early : devices * launch(n); }
