// Rays through a 3D texture, each until it has absorbed enough.
#include "program.h"

constexpr int side = 128, pixels = 160;

__global__ void march(float* out, cudaTextureObject_t volume) {
  const int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  const float slopeX = (x - pixels / 2) / 256.0f, slopeY = (y - pixels / 2) / 256.0f;
  float absorbed = 0, z = 0;
  for (; z < side && absorbed < 56; z += 1)
    absorbed +=
        fabsf(tex3D<float>(volume, side / 2 + slopeX * (z + 64), side / 2 + slopeY * (z + 64), z));
  out[y * pixels + x] = absorbed + z;
}

int main() {
  float* out = device_zeros<float>(pixels * pixels);
  march<<<dim3(pixels / 8, pixels / 8), dim3(8, 8)>>>(
      out, random_texture({side, side, side}, cudaFilterModePoint));
  print_sum("out", download(out, pixels * pixels));
}
