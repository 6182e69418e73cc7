// nvcc: -rdc=true
// Kernels that launch kernels: nesting, streams, tail launches, copies and errors.
#include "show.h"

__global__ void tree(int* count, int depth) {
  atomicAdd(count, 1);
  if (depth) tree<<<1, 2>>>(count, depth - 1);
}
__global__ void append(int* digits, char digit) { *digits = *digits * 10 + digit; }
__global__ void nested(int* digits, char digit) { append<<<1, 1>>>(digits, digit); }

__global__ void ordered(int* digits) {
  cudaStream_t first, second;
  cudaEvent_t event;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(digits, 4);
  nested<<<1, 1, 0, first>>>(digits, 1);
  append<<<1, 1, 0, first>>>(digits, 2);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event, 0);
  append<<<1, 1, 0, second>>>(digits, 3);
  nested<<<1, 1, 0, cudaStreamTailLaunch>>>(digits, 5);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
  cudaEventDestroy(event);
}

__global__ void release(int* memory) { cudaFree(memory); }
__global__ void transfers(int* out) {
  int* memory;
  cudaMalloc(&memory, 8);
  cudaMemsetAsync(memory, 0, 8);
  append<<<1, 1>>>(memory, 6);
  cudaMemcpyAsync(out, memory, 4, cudaMemcpyDeviceToDevice);
  release<<<1, 1>>>(memory);
}

__global__ void errors(int* digits) {
  int device = -1, warp = -1;
  cudaStream_t stream;
  append<<<1, 2000>>>(digits, 1);
  cudaError_t peeked = cudaPeekAtLastError(), taken = cudaGetLastError();
  printf("%d %d %d %s\n", peeked, taken, cudaGetLastError(), cudaGetErrorString(taken));
  printf("%d\n", cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, device);
  printf("%d %d\n", device, warp);
}

int main() {
  int* values = zeros<int>(4);
  tree<<<2, 1>>>(values, 6);
  SHOW(fetch(values));
  ordered<<<1, 1>>>(values + 1);
  SHOW(fetch(values + 1));
  transfers<<<1, 1>>>(values + 2);
  SHOW(fetch(values + 2));
  errors<<<1, 1>>>(values + 3);
  SHOW(cudaDeviceSynchronize());
}
