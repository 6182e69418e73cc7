// nvcc: -O3 -lineinfo
// Packed half precision: a 64-tap FIR filter over stereo samples, eight outputs per thread.
#include "workload.h"
#include <cuda_fp16.h>

constexpr int SAMPLES = 3 << 20, TAPS = 64, RUN = 8;

// Samples travel four at a time, as uint4.
__global__ void fir_half2(uint4 *out, const uint4 *in, const __half2 *taps) {
  __shared__ __align__(16) __half2 tap[TAPS];
  if (threadIdx.x < TAPS) tap[threadIdx.x] = taps[threadIdx.x];
  __syncthreads();
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * (RUN / 4);
  __align__(16) __half2 window[TAPS + RUN], sum[RUN];
#pragma unroll
  for (int q = 0; q < (TAPS + RUN) / 4; q++) ((uint4 *)window)[q] = in[first + q];
  for (int r = 0; r < RUN; r++) sum[r] = __float2half2_rn(0);
#pragma unroll
  for (int t = 0; t < TAPS; t++)
    for (int r = 0; r < RUN; r++) sum[r] = __hfma2(tap[t], window[r + t], sum[r]);
  for (int q = 0; q < RUN / 4; q++) out[first + q] = ((uint4 *)sum)[q];
}

static __half2 *device_stereo(uint32_t seed, size_t n) {
  auto sample = [=](uint32_t i) { return __float2half(rand_signed(seed, i)); };
  return (__half2 *)device_array<__half>(2 * n, sample);
}

int main() {
  __half2 *in = device_stereo(1, SAMPLES + TAPS);
  __half2 *taps = device_stereo(2, TAPS);
  __half2 *out = device_zeros<__half2>(SAMPLES);
  fir_half2<<<SAMPLES / RUN / 128, 128>>>((uint4 *)out, (uint4 *)in, taps);
  print_digest("out", download(out, SAMPLES));
}
