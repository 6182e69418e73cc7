// A step of the wave equation, of eighth order in space, through a shared tile with its halo.
#include "../programs/program.h"

constexpr int width = 1536, height = 1024, tile = 32, radius = 4, pitch = width + 2 * radius;

__global__ void wave(float* next, const float* now, const float* speed) {
  __shared__ float staged[16 + 2 * radius][tile + 2 * radius];
  const int left = blockIdx.x * tile, top = blockIdx.y * 16;
  for (int y = threadIdx.y; y < 16 + 2 * radius; y += 16)
    for (int x = threadIdx.x; x < tile + 2 * radius; x += tile)
      staged[y][x] = now[(top + y) * pitch + left + x];
  __syncthreads();
  const int x = threadIdx.x + radius, y = threadIdx.y + radius;
  float curvature = -5.7f * staged[y][x];
  for (int r = 1; r <= radius; ++r)
    curvature += 1.6f / (r * r * r) *
                 (staged[y][x - r] + staged[y][x + r] + staged[y - r][x] + staged[y + r][x]);
  const int at = (top + threadIdx.y) * width + left + threadIdx.x;
  next[at] = 2 * staged[y][x] - next[at] + speed[at] * curvature;
}

int main() {
  float* next = device_signed(1, width * height);
  wave<<<dim3(width / tile, height / 16), dim3(tile, 16)>>>(
      next, device_signed(2, pitch * (height + 2 * radius)), device_signed(3, width * height));
  print_sum("next", download(next, width * height));
}
