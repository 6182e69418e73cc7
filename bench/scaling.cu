// Streams, scatters, reduces and counts over as many elements as $ELEMENTS says.
#include <cstdlib>

constexpr int threads = 256, bins = 1024;

__global__ void fill(unsigned* keys, int n) {
  for (int i = blockIdx.x * threads + threadIdx.x; i < n; i += gridDim.x * threads)
    keys[i] = i * 2654435761U >> 7;
}

__global__ void gatherAndCount(unsigned* counts, const unsigned* keys, int n) {
  __shared__ unsigned partial[threads];
  const int i = blockIdx.x * threads + threadIdx.x;
  partial[threadIdx.x] = i < n ? keys[(i + keys[i] % bins) % n] : 0;
  for (int stride = threads / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) partial[threadIdx.x] += partial[threadIdx.x + stride];
  }
  if (threadIdx.x == 0) atomicAdd(&counts[partial[0] % bins], 1);
}

int main() {
  const int n = std::atoi(std::getenv("ELEMENTS"));
  unsigned *keys = nullptr, *counts = nullptr;
  cudaMalloc(&keys, n * sizeof(unsigned));
  cudaMalloc(&counts, bins * sizeof(unsigned));
  cudaMemset(counts, 0, bins * sizeof(unsigned));
  fill<<<128, threads>>>(keys, n);
  gatherAndCount<<<(n + threads - 1) / threads, threads>>>(counts, keys, n);
  return cudaDeviceSynchronize();
}
