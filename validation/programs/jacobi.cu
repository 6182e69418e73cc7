// Jacobi sweeps over doubles, between two grids that stay in L2.
// validate: warm
#include "program.h"

constexpr int width = 1280, height = 1024;

__global__ void jacobi(double* out, const double* in) {
  const int x = blockIdx.x * 64 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, at = y * width + x;
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
    out[at] = 0.25 * (in[at - 1] + in[at + 1] + in[at - width] + in[at + width]);
}

int main() {
  double *from = device_reals<double>(1, width * height),
         *to = device_zeros<double>(width * height);
  for (int sweep = 0; sweep < 3; ++sweep) {
    jacobi<<<dim3(width / 64, height / 4), dim3(64, 4)>>>(to, from);
    std::swap(from, to);
  }
  print_sum("grid", download(from, width * height));
}
