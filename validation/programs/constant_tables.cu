// Constant memory at its worst: a substitution box that lanes index apart, and a sweep of 48 KB.
#include "program.h"

constexpr int count = 1 << 15, words = 12288;

__constant__ uint32_t table[words];

__global__ void substitute(uint32_t* values) {
  uint32_t value = values[threadIndex()];
  for (int round = 0; round < 16; ++round) value = table[value % 256] ^ value >> 8;
  values[threadIndex()] = value;
}

__global__ void sweep(uint32_t* values, int length) {
  uint32_t value = values[threadIndex()];
  for (int i = 0; i < length; ++i) value = value * 33 + table[i];
  values[threadIndex()] = value;
}

int main() {
  CHECK(cudaMemcpyToSymbol(table, device_below<uint32_t>(1, words), sizeof table, 0,
                           cudaMemcpyDeviceToDevice));
  uint32_t* values = device_below<uint32_t>(2, count);
  substitute<<<count / 128, 128>>>(values);
  sweep<<<24, 128>>>(values, words);
  print_digest("values", download(values, count));
}
