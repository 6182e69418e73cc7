// nvcc: -O3 -lineinfo
// Constant memory: a bank of 7x7 filters over one image, the pixels read through L1.
#include "workload.h"

constexpr int WIDTH = 1024, HEIGHT = 512, SIZE = 7, FILTERS = 6, PITCH = WIDTH + SIZE - 1;

__constant__ float weights[FILTERS][SIZE][SIZE];

__global__ void conv2d_constant(float *__restrict__ out, const float *__restrict__ image) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum[FILTERS] = {};
  for (int dy = 0; dy < SIZE; dy++) {
    for (int dx = 0; dx < SIZE; dx++) {
      float pixel = image[(y + dy) * PITCH + x + dx];
      for (int f = 0; f < FILTERS; f++) sum[f] = fmaf(weights[f][dy][dx], pixel, sum[f]);
    }
  }
  for (int f = 0; f < FILTERS; f++) out[(f * HEIGHT + y) * WIDTH + x] = sum[f];
}

int main() {
  float bank[FILTERS * SIZE * SIZE];
  for (int i = 0; i < FILTERS * SIZE * SIZE; i++) bank[i] = rand_signed(1, i);
  CHECK(cudaMemcpyToSymbol(weights, bank, sizeof bank));
  float *image = device_signed(2, PITCH * (HEIGHT + SIZE - 1));
  float *out = device_zeros<float>(FILTERS * WIDTH * HEIGHT);
  conv2d_constant<<<dim3(WIDTH / 32, HEIGHT / 8), dim3(32, 8)>>>(out, image);
  print_digest("out", download(out, FILTERS * WIDTH * HEIGHT));
}
