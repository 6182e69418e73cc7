// Forces in molecular dynamics from neighbour lists, with a cut-off and an exact division.
#include "../programs/program.h"

constexpr int atoms = 36864, neighbours = 64;

__global__ void forces(float4* out, const float4* __restrict__ positions, const int* lists,
                       int count) {
  const float4 own = positions[threadIndex()];
  float4 force = {};
  for (int n = 0; n < count; ++n) {
    const float4 other = positions[lists[n * atoms + threadIndex()]];
    const float x = own.x - other.x, y = own.y - other.y, z = own.z - other.z;
    const float squared = x * x + y * y + z * z + 0.5f;
    if (squared < 3) {
      const float inverse = 1 / squared, sixth = inverse * inverse * inverse;
      const float scale = inverse * sixth * (2 * sixth - 1);
      force = {force.x + scale * x, force.y + scale * y, force.z + scale * z};
    }
  }
  out[threadIndex()] = force;
}

int main() {
  const int* lists = device_array<int>(
      atoms * neighbours, [](uint32_t i) { return (i + rand_bits(1, i) % 600) % atoms; });
  float* out = device_zeros<float>(4 * atoms);
  forces<<<atoms / 192, 192>>>((float4*)out, (float4*)device_signed(2, 4 * atoms), lists,
                               neighbours);
  print_sum("forces", download(out, 4 * atoms));
}
