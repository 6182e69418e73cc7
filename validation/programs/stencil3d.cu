// A 7-point stencil. Each thread marches along z and keeps its column in registers.
#include "program.h"

constexpr int side = 256, depth = 50, plane = side * side;

__global__ void stencil3d(float* __restrict__ out, const float* __restrict__ in) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1) return;
  int at = plane + y * side + x;
  float below = in[at - plane], here = in[at];
  for (int z = 1; z < depth - 1; ++z, at += plane) {
    const float above = in[at + plane];
    out[at] = 0.4f * here +
              0.1f * (below + above + in[at - 1] + in[at + 1] + in[at - side] + in[at + side]);
    below = here;
    here = above;
  }
}

int main() {
  float* out = device_zeros<float>(plane * depth);
  stencil3d<<<dim3(side / 32, side / 4), dim3(32, 4)>>>(out, device_signed(1, plane * depth));
  print_sum("out", download(out, plane * depth));
}
