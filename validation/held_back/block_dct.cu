// The 8 x 8 cosine transform of JPEG, a thread for each block, with all 64 values in registers.
#include "../programs/program.h"

constexpr int width = 2048, height = 2048;

__constant__ float basis[8][8];

__global__ void transform(short* out, const uint2* pixels) {
  const int column = threadIndex(), row = blockIdx.y * 8;
  float across[8][8] = {};
#pragma unroll
  for (int y = 0; y < 8; ++y) {
    const uint2 bytes = pixels[(row + y) * (width / 8) + column];
    for (int x = 0; x < 8; ++x)
      for (int u = 0; u < 8; ++u)
        across[y][u] += basis[u][x] * ((x < 4 ? bytes.x : bytes.y) >> x % 4 * 8 & 255);
  }
#pragma unroll
  for (int v = 0; v < 8; ++v) {
    alignas(16) short line[8];
    for (int u = 0; u < 8; ++u) {
      float sum = 0;
      for (int y = 0; y < 8; ++y) sum += basis[v][y] * across[y][u];
      line[u] = __float2int_rn(sum);
    }
    *(uint4*)(out + (row + v) * width + column * 8) = *(uint4*)line;
  }
}

int main() {
  CHECK(cudaMemcpyToSymbol(basis, device_signed(1, 64), sizeof basis, 0, cudaMemcpyDeviceToDevice));
  short* out = device_zeros<short>(width * height);
  transform<<<dim3(width / 8 / 64, height / 8), 64>>>(
      out, (uint2*)device_below<uint32_t>(2, width * height / 4));
  print_sum("coefficients", download(out, width * height));
}
