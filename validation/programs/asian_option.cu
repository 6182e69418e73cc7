// Monte Carlo paths with the library's logarithm, cosine and exponential, on a third of the SMs.
#include "program.h"

constexpr int paths = 44 * 128;

__global__ void price(float* payoffs, int steps) {
  uint32_t state = threadIndex() + 1;
  const auto uniform = [&] { return ((state = hash32(state + 0x9e3779b9u)) / 256 + 1) * 0x1p-24f; };
  float spot = 100, sum = 0;
  for (int step = 0; step < steps; ++step) {
    const float radius = sqrtf(-2 * logf(uniform()));
    spot *= expf(0.0002f + 0.0125f * radius * cospif(2 * uniform()));
    sum += spot;
  }
  payoffs[threadIndex()] = fmaxf(sum / steps - 100, 0);
}

int main() {
  float* payoffs = device_zeros<float>(paths);
  price<<<paths / 128, 128>>>(payoffs, 160);
  print_sum("payoffs", download(payoffs, paths));
}
