// Layer normalisation of halves: a block for each row, two reductions, and conversions.
#include "program.h"

#include <cuda_fp16.h>

constexpr int rows = 3072, pairs = 1024, threads = 128, perThread = pairs / threads;

__global__ void layerNorm(half2* out, const half2* in, const half2* gain) {
  float2 values[perThread];
  float sum = 0, squares = 0;
  for (int i = 0; i < perThread; ++i) {
    values[i] = __half22float2(in[blockIdx.x * pairs + i * threads + threadIdx.x]);
    sum += values[i].x + values[i].y;
  }
  const float mean = blockSum<0>(sum) / (2 * pairs);
  for (float2& value : values) {
    value = {value.x - mean, value.y - mean};
    squares += value.x * value.x + value.y * value.y;
  }
  const float scale = rsqrtf(blockSum<1>(squares) / (2 * pairs) + 1e-5f);
  for (int i = 0; i < perThread; ++i) {
    const int at = i * threads + threadIdx.x;
    out[blockIdx.x * pairs + at] =
        __floats2half2_rn(values[i].x * scale, values[i].y * scale) * gain[at];
  }
}

int main() {
  half* out = device_zeros<half>(2 * rows * pairs);
  layerNorm<<<rows, threads>>>((half2*)out, (half2*)device_reals<half>(1, 2 * rows * pairs),
                               (half2*)device_reals<half>(2, 2 * pairs));
  print_sum("out", download(out, 2 * rows * pairs));
}
