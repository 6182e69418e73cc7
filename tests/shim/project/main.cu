#include <cstdio>

extern __constant__ int coefficients[3];
extern __device__ int calls;
__device__ int horner(int x);

__managed__ int values[4];

__global__ void evaluate() { values[threadIdx.x] = horner(threadIdx.x); }

int main() {
  const int given[3] = {5, 3, 2};
  int count = 0;
  cudaMemcpyToSymbol(coefficients, given, sizeof given);
  evaluate<<<1, 4>>>();
  cudaMemcpyFromSymbol(&count, calls, sizeof count);
  printf("%d %d %d %d in %d calls\n", values[0], values[1], values[2], values[3], count);
  return cudaGetLastError();
}
