// A first Thrust program, whose time without a cache is nearly all compiling.
#include "case.h"

#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <algorithm>

int main() {
  std::vector<uint32_t> keys(1 << 20);
  for (uint32_t i = 0; i < keys.size(); ++i) keys[i] = heddle::bench::randomBits(1, i);
  thrust::device_vector<uint32_t> sorted = keys;
  thrust::sort(sorted.begin(), sorted.end());
  thrust::copy(sorted.begin(), sorted.end(), keys.begin());
  return std::ranges::is_sorted(keys) ? 0 : 1;
}
