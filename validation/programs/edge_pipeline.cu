// Three image kernels over bytes, each reading from L2 what the one before wrote.
// validate: warm
#include "program.h"

constexpr int width = 1280, height = 720, pixels = width * height;

__global__ void toGrey(uint8_t* grey, const uint8_t* rgb) {
  const uint8_t* pixel = rgb + 3 * threadIndex();
  grey[threadIndex()] = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8;
}

__global__ void sobel(uint8_t* edges, const uint8_t* grey) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  const auto at = [&](int dx, int dy) {
    return grey[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
  };
  const int across = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
  const int down = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
  edges[y * width + x] = min(abs(across) + abs(down), 255);
}

__global__ void packStrong(uint32_t* bits, const uint8_t* edges) {
  const uint32_t strong = __ballot_sync(allLanes, edges[threadIndex()] > 200);
  if (threadIdx.x % 32 == 0) bits[threadIndex() / 32] = strong;
}

int main() {
  uint8_t *grey = device_zeros<uint8_t>(pixels), *edges = device_zeros<uint8_t>(pixels);
  uint32_t* bits = device_zeros<uint32_t>(pixels / 32);
  toGrey<<<pixels / 128, 128>>>(grey, device_below<uint8_t>(1, 3 * pixels));
  sobel<<<dim3(width / 16, height / 16), dim3(16, 16)>>>(edges, grey);
  packStrong<<<pixels / 64, 64>>>(bits, edges);
  print_digest("bits", download(bits, pixels / 32));
}
