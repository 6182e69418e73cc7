__constant__ int coefficients[3];
__device__ int calls;

__device__ int horner(int x) {
  atomicAdd(&calls, 1);
  return (coefficients[2] * x + coefficients[1]) * x + coefficients[0];
}
