// nvcc: -O3 -lineinfo
// Global atomics: cloud-in-cell deposit of clustered particles onto a grid, float and integer.
#include "workload.h"

constexpr int PARTICLES = 1 << 20, SIDE = 512;

__global__ void charge_deposit(float *density, int *count, const float2 *position,
                               const float *charge) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float2 p = position[i];
  int x = p.x, y = p.y, cell = y * SIDE + x;
  float fx = p.x - x, fy = p.y - y, q = charge[i];
  atomicAdd(&density[cell], q * (1 - fx) * (1 - fy));
  atomicAdd(&density[cell + 1], q * fx * (1 - fy));
  atomicAdd(&density[cell + SIDE], q * (1 - fx) * fy);
  atomicAdd(&density[cell + SIDE + 1], q * fx * fy);
  atomicAdd(&count[cell], 1);
}

// In [0, SIDE - 2), densest in the middle.
static float coordinate(uint32_t i) {
  constexpr uint32_t HALF = (SIDE - 2) * 128;
  return (rand_bits(1, i) % HALF + rand_bits(2, i) % HALF) / 256.0f;
}

int main() {
  float *position = device_array<float>(2 * PARTICLES, coordinate);
  float *charge = device_signed(3, PARTICLES);
  float *density = device_zeros<float>(SIDE * SIDE);
  int *count = device_zeros<int>(SIDE * SIDE);
  charge_deposit<<<PARTICLES / 256, 256>>>(density, count, (float2 *)position, charge);
  print_sum("density", download(density, SIDE * SIDE));
  print_digest("count", download(count, SIDE * SIDE));
}
