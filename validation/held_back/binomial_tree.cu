// Prices American options on binomial trees of doubles, a block for each, as the tree narrows.
#include "../programs/program.h"

constexpr int options = 20, steps = 511;

__global__ void price(double* prices) {
  __shared__ double values[2][steps + 1];
  const int node = threadIdx.x;
  const double strike = 90 + blockIdx.x, up = 1.009;
  double spot = 100 * exp((2 * node - steps) * log(up));
  values[steps % 2][node] = fmax(strike - spot, 0.0);
  for (int step = steps - 1; step >= 0; --step) {
    __syncthreads();
    if (node <= step) {
      const double* later = values[1 - step % 2];
      spot *= up;
      values[step % 2][node] = fmax(0.5019 * later[node + 1] + 0.498 * later[node], strike - spot);
    }
  }
  if (node == 0) prices[blockIdx.x] = values[0][0];
}

int main() {
  double* prices = device_zeros<double>(options);
  price<<<options, steps + 1>>>(prices);
  print_sum("prices", download(prices, options));
}
