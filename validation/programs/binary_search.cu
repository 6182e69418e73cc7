// Lookups in a sorted table of 8 MB, whose upper levels hit in L1 and the rest in L2.
// validate: warm
#include "program.h"

constexpr int keyCount = 2 << 20, queryCount = 1 << 17;

__global__ void lowerBound(int* places, const uint32_t* keys, int count, const uint32_t* queries) {
  const uint32_t query = queries[threadIndex()];
  int first = 0;
  while (count > 0) {
    const int half = count / 2;
    const bool isAbove = keys[first + half] < query;
    first += isAbove ? half + 1 : 0;
    count = isAbove ? count - half - 1 : half;
  }
  places[threadIndex()] = first;
}

int main() {
  const uint32_t* keys = device_array<uint32_t>(
      keyCount, [](uint32_t i) { return i * 2048 + rand_bits(1, i) % 2048; });
  const uint32_t* queries = device_below<uint32_t>(2, 2 * queryCount);
  int* places = device_zeros<int>(2 * queryCount);
  for (const int first : {0, queryCount})
    lowerBound<<<queryCount / 256, 256>>>(places + first, keys, keyCount, queries + first);
  print_digest("places", download(places, 2 * queryCount));
}
