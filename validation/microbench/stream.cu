// copy:ELEMENTS and triad:ELEMENTS give the GB/s of BabelStream's kernels on so many doubles.
#include "experiment.h"

constexpr int threads = 1024;

__global__ void copy(const double* a, double* c) {
  const int at = blockDim.x * blockIdx.x + threadIdx.x;
  c[at] = a[at];
}

__global__ void triad(double* a, const double* b, const double* c) {
  const int at = blockDim.x * blockIdx.x + threadIdx.x;
  a[at] = b[at] + 3.0 * c[at];
}

int main(int count, char** names) {
  return measureAll(count, names, [](const Measurement& asked) {
    const size_t elements = asked.numbers.at(0), arrays = asked.word == "copy" ? 2 : 3;
    double *a = zeros<double>(elements), *b = zeros<double>(elements), *c = zeros<double>(elements);
    const auto run = [&](size_t blocks) {
      return milliseconds([&] {
        if (arrays == 2)
          copy<<<blocks, threads>>>(a, c);
        else
          triad<<<blocks, threads>>>(a, b, c);
      });
    };
    // The original's arrays are so long that a launch's start and end do not count. Here a
    // difference of two lengths leaves them out.
    const double half = run(elements / threads / 2), whole = run(elements / threads);
    return 1e-6 * arrays * elements / 2 * sizeof(double) / (whole - half);
  });
}
