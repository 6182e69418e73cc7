// KIND:BYTES:ROUNDS:BLOCKS gives the GB/s of so many blocks of 1024 threads that go round so many
// bytes. With BLOCKS 0 there is one for each SM.
//   cached, read, write, copy   16-byte accesses. Only the first may use L1
//   atomic                      additions to 4-byte words
//   contended                   the same, with all warps on the first 128 bytes
//   device, pinned, pageable    cudaMemcpy to the device, from such memory; BLOCKS is not used
#include "experiment.h"

#include <map>

constexpr int threads = 1024, inFlight = 4;

using Kernel = void (*)(uint4* to, const uint4* from, unsigned count, unsigned steps);

/// Calls `visit` with `inFlight` indices at a time. `count` is a power of two.
template <class Visit>
__device__ void sweep(unsigned count, unsigned steps, Visit visit) {
  const unsigned stride = gridDim.x * threads;
#pragma unroll 1
  for (unsigned step = 0; step < steps; step += inFlight) {
    unsigned places[inFlight];
    for (int i = 0; i < inFlight; ++i)
      places[i] = ((step + i) * stride + blockIdx.x * threads + threadIdx.x) & (count - 1);
    visit(places);
  }
}

template <bool usesL1>
__global__ void readAll(uint4* to, const uint4* from, unsigned count, unsigned steps) {
  unsigned seen = 0;
  sweep(count, steps, [&](const auto& places) {
    for (const unsigned place : places) {
      const uint4 value = usesL1 ? __ldca(from + place) : __ldcg(from + place);
      seen |= value.x | value.y | value.z | value.w;
    }
  });
  if (seen == 0) to->x = 0; // Never, but it keeps the loads.
}

__global__ void writeAll(uint4* to, const uint4*, unsigned count, unsigned steps) {
  sweep(count, steps, [&](const auto& places) {
    for (const unsigned place : places) to[place] = {place, place, place, place};
  });
}

__global__ void copyAll(uint4* to, const uint4* from, unsigned count, unsigned steps) {
  sweep(count, steps, [&](const auto& places) {
    uint4 values[inFlight];
    for (int i = 0; i < inFlight; ++i) values[i] = __ldcg(from + places[i]);
    for (int i = 0; i < inFlight; ++i) to[places[i]] = values[i];
  });
}

template <bool contends>
__global__ void addAll(uint4* to, const uint4*, unsigned count, unsigned steps) {
  sweep(contends ? 32 : 4 * count, 4 * steps, [&](const auto& places) {
    for (const unsigned place : places) atomicAdd(&to->x + place, 1);
  });
}

double measure(const Measurement& asked) {
  const std::map<std::string, Kernel> kernels{
      {"cached", readAll<true>}, {"read", readAll<false>},  {"write", writeAll},
      {"copy", copyAll},         {"atomic", addAll<false>}, {"contended", addAll<true>}};
  const size_t bytes = asked.numbers.at(0), rounds = asked.numbers.at(1),
               count = bytes / sizeof(uint4);
  const int directions = asked.word == "copy" || asked.word == "device" ? 2 : 1;
  uint4 *to = zeros<uint4>(count), *from = zeros<uint4>(count);
  check(cudaMemset(from, 0x5a, bytes));
  double rate = 0;
  if (kernels.count(asked.word)) {
    const size_t blocks =
        asked.numbers.at(2) ? asked.numbers[2] : deviceProperties().multiProcessorCount;
    const size_t steps = rounds * count / (blocks * threads * inFlight) * inFlight;
    const Kernel kernel = kernels.at(asked.word);
    rate = steps * blocks * threads * sizeof(uint4) / extraNanoseconds([&](int times) {
             kernel<<<blocks, threads>>>(to, from, count, times * steps);
           });
  } else {
    std::vector<char> host(bytes, 1);
    const void* source = asked.word == "device" ? (void*)from : host.data();
    if (asked.word == "pinned")
      check(cudaHostRegister(host.data(), bytes, cudaHostRegisterDefault));
    rate = rounds * bytes / extraNanoseconds([&](int times) {
             for (size_t round = 0; round < times * rounds; ++round)
               check(cudaMemcpyAsync(to, source, bytes, cudaMemcpyDefault));
           });
    if (asked.word == "pinned") check(cudaHostUnregister(host.data()));
  }
  check(cudaFree(to));
  check(cudaFree(from));
  return directions * rate;
}

int main(int count, char** names) { return measureAll(count, names, measure); }
