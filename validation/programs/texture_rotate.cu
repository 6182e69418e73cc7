// Rotates and blurs an image by four bilinear fetches a pixel.
#include "program.h"

constexpr int side = 1024;

__global__ void rotate(float* out, cudaTextureObject_t image) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  const float u = 0.75f * x - 0.5f * y + 384, v = 0.5f * x + 0.75f * y - 128;
  float sum = 0;
  for (int tap = 0; tap < 4; ++tap)
    sum += tex2D<float>(image, u + tap % 2 * 1.5f, v + tap / 2 * 1.5f);
  out[y * side + x] = sum;
}

int main() {
  float* out = device_zeros<float>(side * side);
  rotate<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(
      out, random_texture({side, side, 0}, cudaFilterModeLinear));
  print_sum("out", download(out, side * side));
}
