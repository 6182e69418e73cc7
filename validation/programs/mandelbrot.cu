// Escape times in doubles. Lanes and blocks finish at very different times.
#include "program.h"

constexpr int width = 256, height = 192;

__global__ void mandelbrot(uint16_t* times, int limit) {
  const int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  const double cx = fma(double(column), 3.0 / width, -2.2),
               cy = fma(double(row), 2.6 / height, -1.3);
  double x = 0, y = 0;
  int time = 0;
  for (; time < limit && fma(x, x, y * y) < 4; ++time) {
    const double nextX = fma(x, x, fma(-y, y, cx));
    y = fma(2 * x, y, cy);
    x = nextX;
  }
  times[row * width + column] = time;
}

int main() {
  uint16_t* times = device_zeros<uint16_t>(width * height);
  mandelbrot<<<dim3(width / 16, height / 16), dim3(16, 16)>>>(times, 600);
  print_digest("times", download(times, width * height));
}
