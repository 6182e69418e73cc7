// Two rounds of PageRank that pull along the edges, with eight lanes for each page.
// validate: warm
#include "../programs/program.h"

constexpr int pages = 1 << 16, lanes = 8;

__global__ void pull(float* next, const float* ranks, const int* starts, const int* sources) {
  const int page = threadIndex() / lanes, end = starts[page + 1];
  float sum = 0;
  for (int edge = starts[page] + threadIdx.x % lanes; edge < end; edge += lanes)
    sum += ranks[sources[edge]];
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    sum += __shfl_down_sync(allLanes, sum, distance);
  if (threadIdx.x % lanes == 0) next[page] = 0.15f + 0.025f * sum;
}

int main() {
  int edges = 0;
  const int* starts = device_array<int>(
      pages + 1, [&](uint32_t i) { return edges += i ? rand_bits(1, i) % 64 : 0; });
  const int* sources = device_below<int>(2, edges, pages);
  float *a = device_signed(3, pages), *b = device_zeros<float>(pages);
  pull<<<pages * lanes / 256, 256>>>(b, a, starts, sources);
  pull<<<pages * lanes / 256, 256>>>(a, b, starts, sources);
  print_sum("ranks", download(a, pages));
}
