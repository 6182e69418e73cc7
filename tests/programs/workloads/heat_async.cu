// nvcc: -O3 -lineinfo
// cp.async: a 5-point heat step; each block marches down a strip through a ring of shared rows.
#include "workload.h"
#include <cuda_pipeline_primitives.h>

constexpr int WIDTH = 4096, HEIGHT = 2048, STRIP = 512, ROWS = 32, THREADS = 128;
constexpr int HALO = 4, PITCH = WIDTH + 2 * HALO, RING = 8, AHEAD = 4;

// `in` has one extra row above and below, and HALO extra columns on each side.
__global__ void heat_async(float *out, const float *in, float rate) {
  __shared__ __align__(16) float ring[RING][STRIP + 2 * HALO];
  in += blockIdx.y * ROWS * PITCH + blockIdx.x * STRIP;
  out += blockIdx.y * ROWS * WIDTH + blockIdx.x * STRIP;
  auto fetch = [&](int row) {
    if (row < ROWS + 2)
      for (int x = 4 * threadIdx.x; x < STRIP + 2 * HALO; x += 4 * THREADS)
        __pipeline_memcpy_async(&ring[row % RING][x], &in[row * PITCH + x], 16);
    __pipeline_commit();
  };
  for (int row = 0; row < AHEAD + 2; row++) fetch(row);
  for (int row = 0; row < ROWS; row++) {
    fetch(row + AHEAD + 2);
    __pipeline_wait_prior(AHEAD);
    __syncthreads();
    const float *up = ring[row % RING] + HALO, *mid = ring[(row + 1) % RING] + HALO;
    const float *down = ring[(row + 2) % RING] + HALO;
#pragma unroll
    for (int part = 0; part < STRIP / THREADS; part++) {
      int x = part * THREADS + threadIdx.x;
      float around = __fadd_rn(__fadd_rn(up[x], down[x]), __fadd_rn(mid[x - 1], mid[x + 1]));
      out[row * WIDTH + x] = fmaf(rate, fmaf(-4.0f, mid[x], around), mid[x]);
    }
  }
}

int main() {
  float *in = device_signed(1, PITCH * (HEIGHT + 2));
  float *out = device_zeros<float>(WIDTH * HEIGHT);
  heat_async<<<dim3(WIDTH / STRIP, HEIGHT / ROWS), THREADS>>>(out, in, 0.2f);
  print_digest("out", download(out, WIDTH * HEIGHT));
}
