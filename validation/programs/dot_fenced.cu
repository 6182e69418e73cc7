// A dot product in one launch: each block publishes its sum behind a fence, and the last adds them.
// validate: warm
#include "program.h"

constexpr int count = 1 << 21, blocks = 512;

__device__ unsigned finished;

__global__ void dot(float* total, volatile float* partial, const float* a, const float* b) {
  __shared__ bool isLast;
  float sum = 0;
  for (int i = threadIndex(); i < count; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = blockSum<0>(sum);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    isLast = atomicInc(&finished, blocks - 1) == blocks - 1;
  }
  __syncthreads();
  if (!isLast) return;
  sum = blockSum<1>(partial[threadIdx.x] + partial[threadIdx.x + blocks / 2]);
  if (threadIdx.x == 0) *total = sum;
}

int main() {
  const float *a = device_signed(1, count), *b = device_signed(2, count);
  float *totals = device_zeros<float>(2), *partial = device_zeros<float>(blocks);
  for (int i = 0; i < 2; ++i) dot<<<blocks, blocks / 2>>>(totals + i, partial, a, b);
  print_sum("totals", download(totals, 2));
}
