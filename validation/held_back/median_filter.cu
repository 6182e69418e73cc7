// The median of 5 x 5 pixels, by a partial selection sort in registers.
#include "../programs/program.h"

constexpr int width = 512, height = 384, taps = 25, pitch = width + 4;

__global__ void median(uint16_t* out, const uint16_t* in) {
  const int x = threadIndex(), y = blockIdx.y * 4 + threadIdx.y;
  int values[taps];
  for (int tap = 0; tap < taps; ++tap) values[tap] = in[(y + tap / 5) * pitch + x + tap % 5];
#pragma unroll
  for (int i = 0; i <= taps / 2; ++i) {
#pragma unroll
    for (int j = i + 1; j < taps; ++j) {
      const int least = min(values[i], values[j]);
      values[j] = max(values[i], values[j]);
      values[i] = least;
    }
  }
  out[y * width + x] = values[taps / 2];
}

int main() {
  uint16_t* out = device_zeros<uint16_t>(width * height);
  median<<<dim3(width / 32, height / 4), dim3(32, 4)>>>(
      out, device_below<uint16_t>(1, pitch * (height + 4)));
  print_digest("out", download(out, width * height));
}
