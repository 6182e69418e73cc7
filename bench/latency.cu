// Prints "SECONDS LABEL" for each of the runtime's fixed costs.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void increment(int* counters) { ++counters[blockIdx.x * blockDim.x + threadIdx.x]; }

/// The mean over a batch, in the best of five batches. A batch ends with an idle device.
template <class Action>
void report(const char* label, int batch, Action action) {
  using Clock = std::chrono::steady_clock;
  auto best = Clock::duration::max();
  for (int round = 0; round < 5; ++round) {
    const auto start = Clock::now();
    for (int count = 0; count < batch; ++count) action();
    cudaDeviceSynchronize();
    best = std::min(best, Clock::now() - start);
  }
  printf("%.9f %s\n", std::chrono::duration<double>(best).count() / batch, label);
}

int main() {
  std::vector<char> host(64 << 20, 1);
  int* device = nullptr;
  cudaEvent_t event;
  cudaMalloc(&device, host.size());
  cudaEventCreate(&event);

  report("launch one warp and wait", 1000, [&] {
    increment<<<1, 32>>>(device);
    cudaDeviceSynchronize();
  });
  report("launch one warp, queued", 1000, [&] { increment<<<1, 32>>>(device); });
  report("launch 64 blocks of 256 and wait", 1000, [&] {
    increment<<<64, 256>>>(device);
    cudaDeviceSynchronize();
  });
  report("record an event and wait", 1000, [&] {
    cudaEventRecord(event);
    cudaEventSynchronize(event);
  });
  report("allocate and free 1 MB", 1000, [] {
    void* block = nullptr;
    cudaMalloc(&block, 1 << 20);
    cudaFree(block);
  });
  const auto toDevice = [&](size_t size) {
    cudaMemcpy(device, host.data(), size, cudaMemcpyHostToDevice);
  };
  const auto toHost = [&](size_t size) {
    cudaMemcpy(host.data(), device, size, cudaMemcpyDeviceToHost);
  };
  report("copy 4 bytes to the device", 1000, [&] { toDevice(4); });
  report("copy 4 bytes to the host", 1000, [&] { toHost(4); });
  report("copy 64 MB to the device", 1, [&] { toDevice(host.size()); });
  report("copy 64 MB to the host", 1, [&] { toHost(host.size()); });
  std::vector<char> other(host.size());
  report("memcpy 64 MB, on one thread", 1, [&] { other = host; });
  return other[0] != 1 ? 1 : cudaGetLastError();
}
