// One SM and a chain of dependent multiply-adds, with more warps or more chains. See docs/tour.md.
#include <cstdio>

constexpr int steps = 4096;

template <int Chains>
__global__ void chains(float* out, float factor, unsigned* clocks) {
  float x[Chains];
  for (int k = 0; k < Chains; ++k) x[k] = threadIdx.x + k;
  const unsigned start = clock();
#pragma unroll 128
  for (int i = 0; i < steps; ++i) x[i % Chains] = x[i % Chains] * factor + factor;
  __syncthreads();
  *clocks = clock() - start;
  for (int k = 0; k < Chains; ++k) out[k * blockDim.x + threadIdx.x] = x[k];
}

template <int Chains>
void measure(int threads, float* out, unsigned* clocks) {
  chains<Chains><<<1, threads>>>(out, 0.5f, clocks);
  unsigned taken = 0;
  cudaMemcpy(&taken, clocks, sizeof taken, cudaMemcpyDeviceToHost);
  printf("%3d threads, %d-way parallel: %4.1f clocks an instruction\n", threads, Chains,
         taken / (steps * threads / 32.0));
}

int main() {
  float* out = nullptr;
  unsigned* clocks = nullptr;
  cudaMalloc(&out, 4096);
  cudaMalloc(&clocks, sizeof(unsigned));
  for (int threads : {32, 64, 128, 192, 256}) measure<1>(threads, out, clocks);
  measure<8>(32, out, clocks);
  return cudaDeviceSynchronize();
}
