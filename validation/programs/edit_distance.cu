// One block sweeps the anti-diagonals of a dynamic program, with a barrier after each.
#include "program.h"

constexpr int rows = 256, columns = 6000;

__global__ void editDistance(int* out, const char* a, const char* b, int length) {
  __shared__ int diagonals[2][rows + 1];
  const int row = threadIdx.x + 1;
  const char own = a[threadIdx.x];
  int left = row, corner = row - 1;
  for (int step = 0; step < rows + length - 1; ++step) {
    const int column = step - threadIdx.x;
    if (column >= 0 && column < length) {
      const int above = row == 1 ? column + 1 : diagonals[step % 2][row - 1];
      left = min(min(left, above) + 1, corner + (own != b[column]));
      corner = above;
      diagonals[1 - step % 2][row] = left;
    }
    __syncthreads();
  }
  out[threadIdx.x] = left;
}

int main() {
  int* out = device_zeros<int>(rows);
  editDistance<<<1, rows>>>(out, device_below<char>(1, rows, 4), device_below<char>(2, columns, 4),
                            columns);
  print_digest("distances", download(out, rows));
}
