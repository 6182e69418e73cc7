// Times one block whose threads each have some independent chains of one operation. After Wong et
// al. and Volkov.
#pragma once

#include "experiment.h"

#include <map>

constexpr int roundOperations = 192, rounds = 2;

#define OPERATION(Name, T, text, constraint)                                                       \
  struct Name {                                                                                    \
    using Type = T;                                                                                \
    static __device__ void apply(T& a, T b) {                                                      \
      asm volatile(text : "+" constraint(a) : constraint(b));                                      \
    }                                                                                              \
  };

// Only the last of two passes counts, so the code is in the instruction cache. The block always has
// the same size, and the threads that are not wanted leave.
template <class Op, int chains, int operations>
__global__ void run(typename Op::Type* data, unsigned* clocks, int threads, int rounds) {
  if (threadIdx.x >= threads) return;
  typename Op::Type a[chains], b[chains];
  for (int chain = 0; chain < chains; ++chain) {
    a[chain] = data[threadIdx.x + chain];
    b[chain] = data[threadIdx.x + chain + chains];
  }
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    __syncthreads();
    const unsigned start = clock();
    __syncthreads(); // Or other warps might get ahead of the one that keeps the time.
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
      for (int step = 0; step < operations / chains / 2; ++step) {
        for (int chain = 0; chain < chains; ++chain) Op::apply(a[chain], b[chain]);
        for (int chain = 0; chain < chains; ++chain) Op::apply(b[chain], a[chain]);
      }
    }
    __syncthreads();
    if (threadIdx.x == 0) *clocks = clock() - start;
  }
  for (int chain = 0; chain < chains; ++chain) data[threadIdx.x + chain] = a[chain] + b[chain];
}

// A difference of two runs leaves out what the start and the end cost.
template <class Op, int chains, int operations = roundOperations>
double clocksEach(int threads) {
  const int block = deviceProperties().maxThreadsPerBlock;
  auto* data = upload(std::vector<typename Op::Type>(block + 2 * chains, 1));
  unsigned* clocks = zeros<unsigned>(2);
  run<Op, chains, operations><<<1, block>>>(data, clocks, threads, 1);
  run<Op, chains, operations><<<1, block>>>(data, clocks + 1, threads, 1 + rounds);
  const std::vector<unsigned> times = download(clocks, 2);
  return double(times[1] - times[0]) / (rounds * operations);
}

using Kernels = std::map<std::pair<std::string, size_t>, double (*)(int)>;

/// OP:CHAINS:THREADS gives the clocks that the block takes for each operation of a thread.
inline int measureChains(int count, char** names, const Kernels& kernels) {
  return measureAll(count, names, [&](const Measurement& asked) {
    return kernels.at({asked.word, asked.numbers.at(0)})(asked.numbers.at(1));
  });
}
