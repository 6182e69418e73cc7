// nvcc: -O3 -lineinfo
// Integer arithmetic: the ChaCha20 keystream, one 64-byte block per thread, stored word-major.
#include "workload.h"

constexpr int BLOCKS = 1 << 18;

struct Key {
  uint32_t word[8];
};

__device__ uint32_t rotate(uint32_t x, int n) { return x << n | x >> (32 - n); }

__device__ void quarter_round(uint32_t &a, uint32_t &b, uint32_t &c, uint32_t &d) {
  a += b, d = rotate(d ^ a, 16);
  c += d, b = rotate(b ^ c, 12);
  a += b, d = rotate(d ^ a, 8);
  c += d, b = rotate(b ^ c, 7);
}

__global__ void chacha20(uint32_t *stream, Key key, uint32_t nonce) {
  uint32_t counter = blockIdx.x * blockDim.x + threadIdx.x;
  uint32_t start[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574}, x[16];
  for (int i = 0; i < 8; i++) start[4 + i] = key.word[i];
  start[12] = counter;
  start[13] = nonce;
  for (int i = 0; i < 16; i++) x[i] = start[i];
  for (int round = 0; round < 20; round += 2) {
#pragma unroll
    for (int i = 0; i < 4; i++) quarter_round(x[i], x[4 + i], x[8 + i], x[12 + i]);
#pragma unroll
    for (int i = 0; i < 4; i++)
      quarter_round(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
  }
  for (int i = 0; i < 16; i++) stream[i * BLOCKS + counter] = x[i] + start[i];
}

int main() {
  Key key;
  for (int i = 0; i < 8; i++) key.word[i] = rand_bits(1, i);
  auto *stream = device_zeros<uint32_t>(16 * BLOCKS);
  chacha20<<<BLOCKS / 256, 256>>>(stream, key, 7);
  print_digest("stream", download(stream, 16 * BLOCKS));
}
