// Dynamic parallelism as it was written for Kepler, where a kernel waits for its children.
#include <cstdio>

__global__ void sum(int* values, int count) {
  if (count == 1) return;
  sum<<<1, 1>>>(values, count / 2);
  sum<<<1, 1>>>(values + count / 2, count / 2);
#ifdef CUDA_FORCE_CDP1_IF_SUPPORTED
  cudaDeviceSynchronize();
  values[0] += values[count / 2];
#endif
}

int main() {
  int values[16], *onDevice;
  for (int i = 0; i < 16; i++) values[i] = i + 1;
  cudaMalloc(&onDevice, sizeof values);
  cudaMemcpy(onDevice, values, sizeof values, cudaMemcpyHostToDevice);
  sum<<<1, 1>>>(onDevice, 16);
  const cudaError_t status = cudaMemcpy(values, onDevice, sizeof values, cudaMemcpyDeviceToHost);
  printf("%d %d\n", status, values[0]);
}
