// nvcc: -O3 -lineinfo
// Irregular gather: sparse matrix times vector in CSR form, uneven rows, four lanes per row.
#include "workload.h"

constexpr int ROWS = 1 << 18, LANES = 4;

__global__ void spmv_csr(float *y, const int *start, const int *column, const float *value,
                         const float *x) {
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int row = thread / LANES, lane = thread % LANES;
  float sum = 0;
  for (int j = start[row] + lane, end = start[row + 1]; j < end; j += LANES)
    sum = fmaf(value[j], x[column[j]], sum);
  for (int d = LANES / 2; d > 0; d /= 2) sum = __fadd_rn(sum, __shfl_xor_sync(~0u, sum, d));
  if (lane == 0) y[row] = sum;
}

int main() {
  // Half of the entries lie in a band around the diagonal; the rest lie anywhere.
  std::vector<int> start{0}, column;
  for (int row = 0; row < ROWS; row++) {
    int length = 2 + rand_bits(1, row) % 8 * (rand_bits(2, row) % 8);
    for (int j = 0; j < length; j++) {
      uint32_t r = rand_bits(3, column.size());
      column.push_back((j % 2 ? r : row + r % 128 - 64) % ROWS);
    }
    start.push_back(column.size());
  }
  int *d_start = upload(start), *d_column = upload(column);
  float *value = device_signed(4, column.size());
  float *x = device_signed(5, ROWS);
  float *y = device_zeros<float>(ROWS);
  spmv_csr<<<ROWS * LANES / 256, 256>>>(y, d_start, d_column, value, x);
  print_digest("y", download(y, ROWS));
}
