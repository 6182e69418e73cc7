// Softmax in three sweeps of a row by one warp, so the later sweeps hit in L1.
#include "program.h"

constexpr int rows = 2048, columns = 1000;

__global__ void softmax(float* out, const float* in, int width) {
  const int lane = threadIdx.x % 32, first = threadIndex() / 32 * width;
  float largest = -1e30f, sum = 0;
  for (int i = lane; i < width; i += 32) largest = fmaxf(largest, in[first + i]);
  for (int distance = 16; distance > 0; distance /= 2)
    largest = fmaxf(largest, __shfl_xor_sync(allLanes, largest, distance));
  for (int i = lane; i < width; i += 32) sum += expf(in[first + i] - largest);
  sum = warpSum(sum);
  for (int i = lane; i < width; i += 32) out[first + i] = expf(in[first + i] - largest) / sum;
}

int main() {
  float* out = device_zeros<float>(rows * columns);
  softmax<<<rows / 4, 128>>>(out, device_signed(1, rows * columns), columns);
  print_sum("out", download(out, rows * columns));
}
