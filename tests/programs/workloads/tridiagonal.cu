// nvcc: -O3 -lineinfo
// Latency-bound, low occupancy: the Thomas algorithm, one thread per tridiagonal system.
#include "workload.h"

constexpr int SYSTEMS = 4096, N = 128;

// Unknown k of system s is at k * SYSTEMS + s. Overwrites upper; leaves the solution in x.
__global__ void tridiagonal(const float *lower, const float *diagonal, float *upper, float *x,
                            int n) {
  int s = blockIdx.x * blockDim.x + threadIdx.x;
  float c = 0, d = 0;
  for (int k = 0; k < n; k++) {
    int i = k * SYSTEMS + s;
    float pivot = fmaf(-lower[i], c, diagonal[i]);
    c = __fdiv_rn(upper[i], pivot);
    d = __fdiv_rn(fmaf(-lower[i], d, x[i]), pivot);
    upper[i] = c;
    x[i] = d;
  }
  for (int k = n - 2; k >= 0; k--) {
    int i = k * SYSTEMS + s;
    d = fmaf(-upper[i], d, x[i]);
    x[i] = d;
  }
}

int main() {
  float *lower = device_signed(1, SYSTEMS * N);
  float *diagonal =
      device_array<float>(SYSTEMS * N, [](uint32_t i) { return 4 + rand_unit(2, i); });
  float *upper = device_signed(3, SYSTEMS * N);
  float *x = device_signed(4, SYSTEMS * N);
  tridiagonal<<<SYSTEMS / 64, 64>>>(lower, diagonal, upper, x, N);
  print_digest("x", download(x, SYSTEMS * N));
}
