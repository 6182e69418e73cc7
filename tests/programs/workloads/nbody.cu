// nvcc: -O3 -lineinfo
// FP32 arithmetic: all-pairs gravity, the sources cut into slices and staged in shared memory.
#include "workload.h"

constexpr int BODIES = 5120, SLICES = 20, TILE = 128;

// A body is (x, y, z, mass). Each slice of sources yields its own partial acceleration.
__global__ void nbody(float *acceleration, const float4 *bodies, float softening) {
  __shared__ float4 tile[TILE];
  int i = blockIdx.x * TILE + threadIdx.x, first = blockIdx.y * (BODIES / SLICES);
  float4 self = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (int base = first; base < first + BODIES / SLICES; base += TILE) {
    tile[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < TILE; j++) {
      float4 other = tile[j];
      float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
      float inverse = rsqrtf(softening + dx * dx + dy * dy + dz * dz);
      float pull = other.w * inverse * inverse * inverse;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    __syncthreads();
  }
  float *out = acceleration + blockIdx.y * 3 * BODIES + i;
  out[0] = ax;
  out[BODIES] = ay;
  out[2 * BODIES] = az;
}

int main() {
  float *bodies = device_array<float>(4 * BODIES, [](uint32_t i) { return rand_unit(1, i); });
  float *acceleration = device_zeros<float>(SLICES * 3 * BODIES);
  nbody<<<dim3(BODIES / TILE, SLICES), TILE>>>(acceleration, (float4 *)bodies, 0.01f);
  print_sum("acceleration", download(acceleration, SLICES * 3 * BODIES));
}
