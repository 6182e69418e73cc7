// nvcc: -O3 -lineinfo
// L2-resident: one 12 MB matrix times a batch of vectors, read again for each vector.
#include "workload.h"

constexpr int ROWS = 3072, COLS = 1024, BATCH = 14;

// One warp per (row, vector).
__global__ void gemv_batch(float *y, const float4 *matrix, const float4 *x) {
  int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
  matrix += row * (COLS / 4);
  x += blockIdx.y * (COLS / 4);
  float sum = 0;
  for (int j = lane; j < COLS / 4; j += 32) {
    float4 m = matrix[j], v = x[j];
    sum = fmaf(m.x, v.x, sum);
    sum = fmaf(m.y, v.y, sum);
    sum = fmaf(m.z, v.z, sum);
    sum = fmaf(m.w, v.w, sum);
  }
  for (int d = 16; d > 0; d /= 2) sum = __fadd_rn(sum, __shfl_xor_sync(~0u, sum, d));
  if (lane == 0) y[blockIdx.y * ROWS + row] = sum;
}

int main() {
  float *matrix = device_signed(1, ROWS * COLS);
  float *x = device_signed(2, BATCH * COLS);
  float *y = device_zeros<float>(BATCH * ROWS);
  gemv_batch<<<dim3(ROWS / 8, BATCH), 256>>>(y, (float4 *)matrix, (float4 *)x);
  print_digest("y", download(y, BATCH * ROWS));
}
