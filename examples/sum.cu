// Adds up numbers with a tree in shared memory. It is right, but slow: `heddle profile` says why.
// Take out the __syncthreads() in the loop, and `heddle check` finds the race.
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int blocks = 1024, threads = 256, count = blocks * threads;

__global__ void sum(int* total, const int* numbers) {
  __shared__ int partial[threads];
  const int own = threadIdx.x;
  partial[own] = numbers[blockIdx.x * threads + own];
  for (int stride = 1; stride < blockDim.x; stride *= 2) {
    __syncthreads();
    if (own % (2 * stride) == 0) partial[own] += partial[own + stride];
  }
  if (own == 0) atomicAdd(total, partial[0]);
}

int main() {
  std::vector<int> numbers(count);
  for (int i = 0; i < count; ++i) numbers[i] = i % 10;
  int total = 0, *deviceTotal = nullptr, *deviceNumbers = nullptr;
  cudaMalloc(&deviceTotal, sizeof total);
  cudaMalloc(&deviceNumbers, count * sizeof(int));
  cudaMemset(deviceTotal, 0, sizeof total);
  cudaMemcpy(deviceNumbers, numbers.data(), count * sizeof(int), cudaMemcpyHostToDevice);
  sum<<<blocks, threads>>>(deviceTotal, deviceNumbers);
  cudaMemcpy(&total, deviceTotal, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(deviceTotal);
  cudaFree(deviceNumbers);

  const int expected = std::accumulate(numbers.begin(), numbers.end(), 0);
  printf("the sum is %d, and should be %d\n", total, expected);
  return total == expected ? 0 : 1;
}
