// CUDA called from constructors, destructors, exit handlers and several host threads.
#include <cstdio>
#include <thread>
#include <vector>

__global__ void say(int step) { printf("device %d\n", step); }

__global__ void accumulate(long long* total, int term) {
  atomicAdd((unsigned long long*)total, term);
}

struct Counter {
  long long* total = nullptr;
  Counter() {
    printf("allocate %d\n", cudaMalloc(&total, sizeof *total));
    cudaMemset(total, 0, sizeof *total);
  }
  ~Counter() { cudaFree(total); }
  long long read() const {
    long long value = -1;
    cudaMemcpy(&value, total, sizeof value, cudaMemcpyDeviceToHost);
    return value;
  }
} counter;

int main() {
  say<<<1, 1>>>(1);
  cudaDeviceSynchronize();
  printf("host 2\n");

  std::vector<std::thread> threads;
  for (int term = 1; term <= 6; ++term)
    threads.emplace_back([term] {
      cudaStream_t stream;
      cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      for (int round = 0; round < 50; ++round)
        accumulate<<<term, 33, 0, stream>>>(counter.total, term);
      cudaStreamSynchronize(stream);
      cudaStreamDestroy(stream);
    });
  for (std::thread& thread : threads) thread.join();
  printf("total %lld\n", counter.read());

  atexit([] {
    accumulate<<<1, 1>>>(counter.total, 7);
    printf("at exit %lld\n", counter.read());
  });
  accumulate<<<1000, 256>>>(counter.total, 1); // Still running when main returns.
}
