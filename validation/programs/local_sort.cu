// Each thread sorts its own array, which lives in local memory, and takes the quartiles.
#include "program.h"

constexpr int threads = 12288, length = 40;

__global__ void quartiles(float* out, const float* in, int count) {
  float sorted[length];
  for (int i = 0; i < count; ++i) {
    const float value = in[i * threads + threadIndex()];
    int at = i;
    for (; at > 0 && sorted[at - 1] > value; --at) sorted[at] = sorted[at - 1];
    sorted[at] = value;
  }
  out[threadIndex()] = sorted[3 * count / 4] - sorted[count / 4];
}

int main() {
  float* out = device_zeros<float>(threads);
  quartiles<<<threads / 64, 64>>>(out, device_signed(1, threads * length), length);
  print_digest("out", download(out, threads));
}
