// A D2Q9 step: nine shifted streams in and nine out, with a division for each cell.
#include "program.h"

constexpr int width = 1024, height = 576, cells = width * height;

__global__ void collideAndStream(float* __restrict__ out, const float* __restrict__ in) {
  const int x = threadIndex(), y = blockIdx.y;
  float f[9], density = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; ++q) {
    const int dx = q % 3 - 1, dy = q / 3 - 1;
    f[q] = in[q * cells + unsigned(y - dy + height) % height * width + unsigned(x - dx) % width];
    density += f[q];
    ux += dx * f[q];
    uy += dy * f[q];
  }
  ux /= density;
  uy /= density;
  for (int q = 0; q < 9; ++q) {
    const float along = 3 * ((q % 3 - 1) * ux + (q / 3 - 1) * uy);
    const float weight = q == 4 ? 4 / 9.0f : q % 2 ? 1 / 9.0f : 1 / 36.0f;
    const float balanced =
        weight * density * (1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
    out[q * cells + y * width + x] = f[q] + 1.2f * (balanced - f[q]);
  }
}

int main() {
  const float* in = device_array<float>(9 * cells, [](uint32_t i) { return 1 + rand_unit(1, i); });
  float* out = device_zeros<float>(9 * cells);
  collideAndStream<<<dim3(width / 128, height), 128>>>(out, in);
  print_sum("out", download(out, 9 * cells));
}
