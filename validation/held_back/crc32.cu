// Checksums of 4 KB pages, a thread for each, through a table in shared memory.
#include "../programs/program.h"

constexpr int pages = 3072, pageWords = 1024;

__global__ void checksum(uint32_t* sums, const uint32_t* data, int words) {
  __shared__ uint32_t table[256];
  uint32_t entry = threadIdx.x;
  for (int bit = 0; bit < 8; ++bit) entry = entry >> 1 ^ (entry & 1 ? 0xedb88320 : 0);
  table[threadIdx.x] = entry;
  __syncthreads();
  uint32_t crc = ~0u;
  for (int i = 0; i < words; ++i) {
    crc ^= data[threadIndex() * words + i];
    for (int byte = 0; byte < 4; ++byte) crc = table[crc & 255] ^ crc >> 8;
  }
  sums[threadIndex()] = ~crc;
}

int main() {
  uint32_t* sums = device_zeros<uint32_t>(pages);
  checksum<<<pages / 256, 256>>>(sums, device_below<uint32_t>(1, pages * pageWords), pageWords);
  print_digest("sums", download(sums, pages));
}
