// nvcc: -O3 -lineinfo
// Library code: CUB's device-wide radix sort of key-value pairs on 24-bit keys.
#include "workload.h"
#include <cub/device/device_radix_sort.cuh>

constexpr int N = 2 << 20, KEY_BITS = 24;

int main() {
  auto *keys =
      device_array<uint32_t>(N, [](uint32_t i) { return rand_bits(1, i) >> (32 - KEY_BITS); });
  auto *values = device_array<uint32_t>(N, [](uint32_t i) { return i; });
  auto *sorted_keys = device_zeros<uint32_t>(N);
  auto *sorted_values = device_zeros<uint32_t>(N);

  size_t bytes = 0;
  auto sort = [&](void *scratch) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys, values, sorted_values,
                                           N, 0, KEY_BITS);
  };
  CHECK(sort(nullptr)); // Only computes `bytes`.
  CHECK(sort(device_zeros<char>(bytes)));

  // The sort is stable, so the order of the values is fixed too.
  print_digest("keys", download(sorted_keys, N));
  print_digest("values", download(sorted_values, N));
}
