// Decodes runs of bytes: each thread writes its own run, of a length that differs between lanes.
#include "../programs/program.h"

constexpr int runs = 1 << 17;

__global__ void decode(uint8_t* out, const int* starts, const uint8_t* symbols) {
  const uint8_t symbol = symbols[threadIndex()];
  const int end = starts[threadIndex() + 1];
  for (int at = starts[threadIndex()]; at < end; ++at) out[at] = symbol;
}

int main() {
  int length = 0;
  const int* starts = device_array<int>(
      runs + 1, [&](uint32_t i) { return length += i ? 1 + rand_bits(1, i) % 40 : 0; });
  uint8_t* out = device_zeros<uint8_t>(length);
  decode<<<runs / 128, 128>>>(out, starts, device_below<uint8_t>(2, runs));
  print_digest("out", download(out, length));
}
