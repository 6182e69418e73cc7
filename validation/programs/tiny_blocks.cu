// Many waves of one-warp blocks; then blocks so large in shared memory that an SM holds two.
#include "program.h"

constexpr int segments = 40000, length = 48, reversed = 24 * 1024, reversals = 72;

__global__ void sumSegments(float* sums, const float* in) {
  float sum = 0;
  for (int i = threadIdx.x; i < length; i += 32) sum += in[blockIdx.x * length + i];
  sum = warpSum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void reverse(float* values) {
  extern __shared__ float staged[];
  values += blockIdx.x * reversed;
  for (int i = threadIdx.x; i < reversed; i += blockDim.x) staged[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < reversed; i += blockDim.x) values[i] = staged[reversed - 1 - i];
}

int main() {
  float *values = device_signed(1, segments * length), *sums = device_zeros<float>(segments);
  CHECK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 4 * reversed));
  sumSegments<<<segments, 32>>>(sums, values);
  reverse<<<reversals, 192, 4 * reversed>>>(values);
  print_digest("sums", download(sums, segments));
  print_digest("values", download(values, segments * length));
}
