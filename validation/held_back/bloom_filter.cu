// Inserts keys in a Bloom filter by atomics, and then looks others up until a bit is clear.
#include "../programs/program.h"

constexpr int keys = 1 << 18, words = 1 << 17, probes = 5;

__global__ void insert(uint32_t* filter, const uint32_t* values) {
  uint32_t bit = values[threadIndex()];
  for (int probe = 0; probe < probes; ++probe) {
    bit = hash32(bit + 1);
    atomicOr(filter + bit / 32 % words, 1u << bit % 32);
  }
}

__global__ void lookUp(uint8_t* depths, const uint32_t* filter, const uint32_t* values) {
  uint32_t bit = values[threadIndex()], depth = 0;
  for (; depth < probes; ++depth) {
    bit = hash32(bit + 1);
    if ((filter[bit / 32 % words] >> bit % 32 & 1) == 0) break;
  }
  depths[threadIndex()] = depth;
}

int main() {
  const uint32_t* values = device_below<uint32_t>(1, 3 * keys);
  uint32_t* filter = device_zeros<uint32_t>(words);
  uint8_t* depths = device_zeros<uint8_t>(3 * keys);
  insert<<<keys / 256, 256>>>(filter, values);
  lookUp<<<3 * keys / 256, 256>>>(depths, filter, values);
  print_digest("depths", download(depths, 3 * keys));
}
