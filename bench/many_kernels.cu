// Holds a thousand kernels, and launches one.
#include <array>
#include <utility>

template <int Seed>
__global__ void iterate(float* values) {
  float value = values[threadIdx.x];
  for (int step = 0; step < 16; ++step) value = value * value + Seed * step;
  values[threadIdx.x] = value;
}

template <int... Seeds>
auto allKernels(std::integer_sequence<int, Seeds...>) {
  return std::array{iterate<Seeds>...};
}

int main(int argc, char**) {
  float* values = nullptr;
  cudaMalloc(&values, 32 * sizeof(float));
  allKernels(std::make_integer_sequence<int, 1000>())[argc]<<<1, 32>>>(values);
  return cudaDeviceSynchronize();
}
