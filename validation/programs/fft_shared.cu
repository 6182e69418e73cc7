// Radix-2 transforms of 1024 points in shared memory, with fast sines for the twiddles.
#include "program.h"

constexpr int bits = 10, points = 1 << bits, transforms = 400;

__global__ void fft(float2* data) {
  __shared__ float2 values[points];
  data += blockIdx.x * points;
  for (int i = threadIdx.x; i < points; i += points / 2) values[__brev(i) >> (32 - bits)] = data[i];
  for (int span = 1; span < points; span *= 2) {
    __syncthreads();
    const int k = threadIdx.x & (span - 1), at = 2 * (threadIdx.x - k) + k;
    float sine, cosine;
    __sincosf(-3.14159265f / span * k, &sine, &cosine);
    const float2 a = values[at], b = values[at + span];
    const float2 turned = {b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
    values[at] = {a.x + turned.x, a.y + turned.y};
    values[at + span] = {a.x - turned.x, a.y - turned.y};
  }
  __syncthreads();
  for (int i = threadIdx.x; i < points; i += points / 2) data[i] = values[i];
}

int main() {
  float* data = device_signed(1, 2 * points * transforms);
  fft<<<transforms, points / 2>>>((float2*)data);
  print_sum("spectra", download(data, 2 * points * transforms));
}
