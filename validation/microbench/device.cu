// With no argument, prints the device's name. Gives its properties by the names of their board
// keys, and its fixed costs in nanoseconds:
//   clocks:COUNT            for each SM clock
//   blocks:COUNT:THREADS    for each empty block
//   queued:COUNT            for each empty kernel that is already in the queue
//   called:COUNT            the same, when the host queues them meanwhile
//   awaited:COUNT           the same, when the host waits for each
#include "experiment.h"

#include <map>

__global__ void nothing() {}

__global__ void spin(long long clocks) {
  const long long start = clock64();
  while (clock64() - start < clocks) __nanosleep(200);
}

double property(const std::string& key) {
  const cudaDeviceProp device = deviceProperties();
  int memoryKilohertz = 0;
  check(cudaDeviceGetAttribute(&memoryKilohertz, cudaDevAttrMemoryClockRate, 0));
  const std::map<std::string, double> values{
      {"architecture", 10 * device.major + device.minor},
      {"sm_count", device.multiProcessorCount},
      {"copy_engines", device.asyncEngineCount},
      {"clocks.memory_mhz", memoryKilohertz / 1000},
      {"memory.size", device.totalGlobalMem},
      {"memory.bus_bits", device.memoryBusWidth},
      {"memory.ecc", device.ECCEnabled},
      {"memory.persisting_l2_size", device.persistingL2CacheMaxSize},
      {"l2.size", device.l2CacheSize},
  };
  return values.at(key);
}

double measure(const Measurement& asked) {
  if (asked.numbers.empty()) return property(asked.word);
  const size_t count = asked.numbers[0];
  nothing<<<1, 1>>>();
  spin<<<1, 1>>>(0);
  check(cudaDeviceSynchronize());
  const auto work = [&](int times) {
    if (asked.word == "clocks") return spin<<<1, 1>>>(times * count);
    if (asked.word == "blocks") return nothing<<<times * count, asked.numbers.at(1)>>>();
    constexpr int clocksToQueueOne = 30000;
    if (asked.word == "queued") spin<<<1, 1>>>(2 * count * clocksToQueueOne);
    for (size_t launch = 0; launch < times * count; ++launch) {
      nothing<<<1, 32>>>();
      if (asked.word == "awaited") check(cudaDeviceSynchronize());
    }
  };
  return extraNanoseconds(work) / count;
}

int main(int count, char** names) {
  if (count == 1) std::puts(deviceProperties().name);
  return measureAll(count, names, measure);
}
