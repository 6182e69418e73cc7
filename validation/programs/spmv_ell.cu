// Power iteration with a banded sparse matrix of doubles in ELL form, which stays in L2.
// validate: warm
#include "program.h"

constexpr int rows = 1 << 16, perRow = 18, band = 4096;

__global__ void spmvEll(double* y, const double* x, const double* values, const int* columns,
                        int width) {
  const int row = threadIndex();
  double sum = 0;
  for (int k = 0; k < width; ++k)
    sum += values[k * rows + row] * __ldg(x + columns[k * rows + row]);
  y[row] = sum;
}

int main() {
  const double* values = device_reals<double>(1, rows * perRow);
  const int* columns = device_array<int>(
      rows * perRow, [](uint32_t i) { return (i + rand_bits(2, i) % band) % rows; });
  double *x = device_reals<double>(3, rows), *y = device_zeros<double>(rows);
  spmvEll<<<rows / 128, 128>>>(y, x, values, columns, perRow);
  spmvEll<<<rows / 128, 128>>>(x, y, values, columns, perRow);
  print_sum("x", download(x, rows));
}
