// nvcc: -O3 -lineinfo
// Special-function unit: Black-Scholes call prices, averaged over a ladder of market scenarios.
#include "workload.h"

constexpr int OPTIONS = 192 * 1024, SCENARIOS = 40;

// A logistic approximation of the normal distribution function.
__device__ float normal_cdf(float d) { return __fdividef(1.0f, 1.0f + __expf(-1.702f * d)); }

__global__ void black_scholes(float *price, const float *spot, const float *strike,
                              const float *years, int scenarios) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float s = spot[i], k = strike[i], t = years[i], total = 0;
  float rate = 0.01f, variance = 0.04f;
  for (int scenario = 0; scenario < scenarios; scenario++) {
    float spread = variance * t, inverse = rsqrtf(spread);
    float d1 = (__logf(__fdividef(s, k)) + rate * t + 0.5f * spread) * inverse;
    float d2 = d1 - spread * inverse;
    total += s * normal_cdf(d1) - k * __expf(-rate * t) * normal_cdf(d2);
    s *= 1.005f;
    rate += 0.001f;
    variance += 0.004f;
  }
  price[i] = total / scenarios;
}

int main() {
  float *spot = device_array<float>(OPTIONS, [](uint32_t i) { return 64 + 64 * rand_unit(1, i); });
  float *strike =
      device_array<float>(OPTIONS, [](uint32_t i) { return 64 + 64 * rand_unit(2, i); });
  float *years =
      device_array<float>(OPTIONS, [](uint32_t i) { return 0.25f + 4 * rand_unit(3, i); });
  float *price = device_zeros<float>(OPTIONS);
  black_scholes<<<OPTIONS / 256, 256>>>(price, spot, strike, years, SCENARIOS);
  print_sum("price", download(price, OPTIONS));
}
