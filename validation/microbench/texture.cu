// texture:BYTES:STRIDE gives the clocks that a fetch from linear memory takes, in a chain that goes
// round so many bytes, after a round that warms the caches.
#include "experiment.h"

constexpr int unrolled = 64, timed = 256;

__global__ void chase(cudaTextureObject_t texture, int warming, unsigned* out) {
  int at = threadIdx.x;
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    const unsigned start = clock();
#pragma unroll 1
    for (int left = pass == 0 ? warming : timed; left > 0; left -= unrolled) {
#pragma unroll
      for (int step = 0; step < unrolled; ++step) at = tex1Dfetch<int>(texture, at);
    }
    *(volatile unsigned*)(out + 1) = at;
    *out = unsigned(clock()) - start;
  }
}

double measure(const Measurement& asked) {
  const size_t bytes = asked.numbers.at(0), step = asked.numbers.at(1) / sizeof(int);
  std::vector<int> next(bytes / sizeof(int));
  for (size_t at = 0; at + step < next.size(); at += step) next[at] = at + step;

  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {upload(next), cudaCreateChannelDesc<int>(), bytes};
  const cudaTextureDesc sampler = {};
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  unsigned* out = zeros<unsigned>(2);
  chase<<<1, 1>>>(texture, next.size() / step, out);
  return double(download(out, 1)[0]) / timed;
}

int main(int count, char** names) { return measureAll(count, names, measure); }
