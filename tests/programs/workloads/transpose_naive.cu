// nvcc: -O3 -lineinfo
// Uncoalesced access: a matrix transposed with strided stores, then back with strided loads.
#include "workload.h"

constexpr int ROWS = 2048, COLS = 2560;

__global__ void transpose_scatter(float *out, const float *in, int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
}

__global__ void transpose_gather(float *out, const float *in, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  int col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
}

int main() {
  float *in = device_signed(1, ROWS * COLS);
  float *transposed = device_zeros<float>(ROWS * COLS);
  float *restored = device_zeros<float>(ROWS * COLS);
  dim3 grid(COLS / 32, ROWS / 8), block(32, 8);
  transpose_scatter<<<grid, block>>>(transposed, in, ROWS, COLS);
  transpose_gather<<<grid, block>>>(restored, transposed, COLS, ROWS);
  print_digest("transposed", download(transposed, ROWS * COLS));
  print_digest("restored", download(restored, ROWS * COLS));
}
