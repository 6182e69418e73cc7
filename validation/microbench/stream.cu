// The GB/s of streaming kernels over so many elements:
//   copy:COUNT, triad:COUNT      BabelStream's, on doubles
//   offset:COUNT:N, stride:COUNT:N   NVIDIA's increments of floats, misaligned by N or N apart
//   wide:COUNT                   Volkov's copy of eight float4s a thread, with four warps on an SM
#include "experiment.h"

#include <functional>

constexpr int wideCount = 8;

__device__ int threadIndex() { return blockDim.x * blockIdx.x + threadIdx.x; }

__global__ void copy(const double* a, double* c) { c[threadIndex()] = a[threadIndex()]; }

__global__ void triad(double* a, const double* b, const double* c) {
  a[threadIndex()] = b[threadIndex()] + 3 * c[threadIndex()];
}

__global__ void increment(float* a, int offset, int stride) {
  a[threadIndex() * stride + offset] += 1;
}

__global__ void copyWide(const float4* a, float4* c) {
  const int first = blockDim.x * blockIdx.x * wideCount + threadIdx.x;
  float4 values[wideCount];
  for (int i = 0; i < wideCount; ++i) values[i] = a[first + i * blockDim.x];
  for (int i = 0; i < wideCount; ++i) c[first + i * blockDim.x] = values[i];
}

/// The originals' arrays are so long that a launch's start and end do not count. Here a difference
/// of two lengths leaves them out.
double rate(size_t count, size_t bytesEach, const std::function<void(size_t)>& launch) {
  const double half = milliseconds([&] { launch(count / 2); });
  return 1e-6 * count / 2 * bytesEach / (milliseconds([&] { launch(count); }) - half);
}

double measure(const Measurement& asked) {
  const size_t count = asked.numbers.at(0);
  if (asked.word == "wide") {
    float4 *a = zeros<float4>(count), *c = zeros<float4>(count);
    const size_t allShared = deviceProperties().sharedMemPerBlock;
    return rate(count, 2 * sizeof *a,
                [&](size_t n) { copyWide<<<n / wideCount / 128, 128, allShared>>>(a, c); });
  }
  if (asked.word == "offset" || asked.word == "stride") {
    const int offset = asked.word == "offset" ? asked.numbers.at(1) : 0;
    const int stride = asked.word == "stride" ? asked.numbers.at(1) : 1;
    float* a = zeros<float>(count * stride + offset);
    return rate(count, 2 * sizeof *a,
                [&](size_t n) { increment<<<n / 256, 256>>>(a, offset, stride); });
  }
  double *a = zeros<double>(count), *b = zeros<double>(count), *c = zeros<double>(count);
  if (asked.word == "copy")
    return rate(count, 2 * sizeof *a, [&](size_t n) { copy<<<n / 1024, 1024>>>(a, c); });
  return rate(count, 3 * sizeof *a, [&](size_t n) { triad<<<n / 1024, 1024>>>(a, b, c); });
}

int main(int count, char** names) { return measureAll(count, names, measure); }
