// nvcc: -O3 -lineinfo
// Irregular access: the probe side of a hash join over a 32 MB open-addressing table.
#include "workload.h"

constexpr uint32_t SLOTS = 1 << 22, KEYS = 1 << 21, PROBES = 1 << 20, NOT_FOUND = ~0u;

// A slot holds (key, payload); key 0 marks an empty slot.
__global__ void hash_probe(uint32_t *result, const uint2 *table, const uint32_t *keys) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  uint32_t key = keys[i], slot = hash32(key) % SLOTS;
  uint2 entry = table[slot];
  while (entry.x != key && entry.x != 0) {
    slot = (slot + 1) % SLOTS;
    entry = table[slot];
  }
  result[i] = entry.x == key ? entry.y : NOT_FOUND;
}

static uint32_t key_of(uint32_t row) { return rand_bits(1, row) | 1; }

int main() {
  std::vector<uint2> table(SLOTS);
  for (uint32_t row = 0; row < KEYS; row++) {
    uint32_t slot = hash32(key_of(row)) % SLOTS;
    while (table[slot].x != 0) slot = (slot + 1) % SLOTS;
    table[slot] = make_uint2(key_of(row), row);
  }
  // About half of the probes find their key.
  auto *keys = device_array<uint32_t>(
      PROBES, [](uint32_t i) { return key_of(rand_bits(2, i) % (2 * KEYS)); });
  auto *result = device_zeros<uint32_t>(PROBES);
  hash_probe<<<PROBES / 256, 256>>>(result, upload(table), keys);
  print_digest("result", download(result, PROBES));
}
