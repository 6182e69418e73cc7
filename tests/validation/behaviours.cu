// Runs the experiment that its first argument names, for behaviours_test.py.
#include <cstdio>
#include <cstdlib>
#include <string>

__device__ int result, counter;
__device__ float table[1 << 18];

__device__ void spin(unsigned clocks) {
  for (const unsigned start = clock(); unsigned(clock()) - start < clocks;) {
  }
}

template <int site>
__device__ void barrier() {
  asm volatile("bar.sync 0; // %0" ::"n"(site) : "memory");
}

// Two warps meet at different barriers, and a third has left.
__global__ void sites() {
  __shared__ volatile int written;
  if (threadIdx.x >= 64) return;
  if (threadIdx.x >= 32) {
    spin(2000);
    written = 1;
    barrier<0>();
  } else {
    barrier<1>();
    result = written;
  }
}

__global__ void stream(int rounds) {
  float sum = 0;
  for (int round = 0; round < rounds; ++round)
    sum += table[(round * 512 + threadIdx.x) % (1 << 18)];
  if (sum != 0) result = 1;
}

// The sum of 64 tickets that are two apart.
__global__ void tickets() {
  if (threadIdx.x % 3 != 1) atomicAdd(&result, atomicAdd(&counter, 2));
}

__global__ void timers() {
#if __CUDA_ARCH__ >= 300
  const auto nanoseconds = [] {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
  };
  const auto before = nanoseconds();
  spin(70600);
  result = nanoseconds() - before;
#endif
}

int main(int, char** words) {
  const std::string word = words[1];
  if (word == "sites") sites<<<1, 96>>>();
  if (word == "stream") stream<<<1, 512>>>(std::atoi(words[2]));
  if (word == "tickets") tickets<<<1, 96>>>();
  if (word == "timers") timers<<<1, 1>>>();
  int host = 0;
  if (cudaMemcpyFromSymbol(&host, result, sizeof host) != cudaSuccess) return 1;
  std::printf("%d\n", host);
}
