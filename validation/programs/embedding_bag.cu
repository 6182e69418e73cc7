// Sums random 512-byte rows of a table of 512 MB, which reaches beyond the nearer TLBs.
#include "program.h"

constexpr int tableRows = 1 << 20, bags = 4096, perBag = 20;

__global__ void sumBags(float4* out, const float4* table, const int* rows, int length) {
  const int bag = threadIndex() / 32, lane = threadIdx.x % 32;
  float4 sum = {};
  for (int i = 0; i < length; ++i) {
    const float4 v = table[size_t(rows[bag * length + i]) * 32 + lane];
    sum = {sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w};
  }
  out[threadIndex()] = sum;
}

int main() {
  float4* table = nullptr;
  CHECK(cudaMalloc(&table, sizeof(float4) * 32 * tableRows));
  CHECK(cudaMemset(table, 0x3c, sizeof(float4) * 32 * tableRows));
  float* out = device_zeros<float>(bags * 128);
  sumBags<<<bags / 8, 256>>>((float4*)out, table, device_below<int>(1, bags * perBag, tableRows),
                             perBag);
  print_digest("out", download(out, bags * 128));
}
