// Moves words by a random permutation: scattered writes, and then gathered reads.
#include "program.h"

constexpr int count = 1 << 20;

__global__ void scatter(float* out, const float* in, const uint32_t* places) {
  out[places[threadIndex()]] = in[threadIndex()];
}

__global__ void gather(float* out, const float* in, const uint32_t* places) {
  out[threadIndex()] = in[places[threadIndex()]];
}

int main() {
  float *a = device_signed(1, count), *b = device_zeros<float>(count);
  scatter<<<count / 256, 256>>>(b, a, upload(random_cycle(2, count)));
  gather<<<count / 256, 256>>>(a, b, upload(random_cycle(3, count)));
  print_digest("a", download(a, count));
}
