// nvcc: -O3 -lineinfo
// Shared-memory atomics: alpha-weighted colour histograms of a skewed image, private to each block.
#include "workload.h"

constexpr int PIXELS = 6 << 20, BINS = 3 * 256;

__device__ void count(uint32_t *bins, uint32_t rgba) {
  for (int channel = 0; channel < 3; channel++)
    atomicAdd(&bins[channel * 256 + (rgba >> 8 * channel & 255)], rgba >> 24);
}

__global__ void histogram(uint32_t *total, const uint4 *image, int quads) {
  __shared__ uint32_t bins[BINS];
  for (int b = threadIdx.x; b < BINS; b += blockDim.x) bins[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < quads; i += gridDim.x * blockDim.x) {
    uint4 quad = image[i];
    count(bins, quad.x);
    count(bins, quad.y);
    count(bins, quad.z);
    count(bins, quad.w);
  }
  __syncthreads();
  for (int b = threadIdx.x; b < BINS; b += blockDim.x)
    if (bins[b]) atomicAdd(&total[b], bins[b]);
}

// Red is uniform, green is peaked, blue is nearly black.
static uchar4 pixel(uint32_t i) {
  uint32_t r = rand_bits(1, i), a = r & 255, b = r >> 8 & 255, c = r >> 16 & 255, d = r >> 24;
  return make_uchar4(a, (b + c) / 2, c * d >> 12, d | 128);
}

int main() {
  uchar4 *image = device_array<uchar4>(PIXELS, pixel);
  auto *total = device_zeros<uint32_t>(BINS);
  histogram<<<512, 512>>>(total, (uint4 *)image, PIXELS / 4);
  print_digest("histogram", download(total, BINS));
}
