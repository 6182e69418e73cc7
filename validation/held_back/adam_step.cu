// An optimiser's update: four streams in and three out, with a square root and a division.
#include "../programs/program.h"

constexpr int count = 3 << 20;

__global__ void adam(float2* weights, float2* means, float2* variances, const float2* gradients) {
  const int at = threadIndex();
  const float2 g = gradients[at];
  float2 w = weights[at], m = means[at], v = variances[at];
  m = {0.9f * m.x + 0.1f * g.x, 0.9f * m.y + 0.1f * g.y};
  v = {0.999f * v.x + 0.001f * g.x * g.x, 0.999f * v.y + 0.001f * g.y * g.y};
  weights[at] = {w.x - 0.001f * m.x / (sqrtf(v.x) + 1e-8f),
                 w.y - 0.001f * m.y / (sqrtf(v.y) + 1e-8f)};
  means[at] = m;
  variances[at] = v;
}

int main() {
  float* weights = device_signed(1, count);
  float* variances = device_array<float>(count, [](uint32_t i) { return 0.1f + rand_unit(2, i); });
  adam<<<count / 2 / 512, 512>>>((float2*)weights, (float2*)device_signed(3, count),
                                 (float2*)variances, (float2*)device_signed(4, count));
  print_sum("weights", download(weights, count));
}
