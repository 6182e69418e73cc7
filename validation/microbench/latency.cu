// Gives the clocks that a load takes, in a chain where each loads the next one's address. After
// Wong et al., and Mei and Chu.
//   SPACE:BYTES:STRIDE  goes round so many bytes of global, l2 (global, past L1) or constant
//                       memory, after a round that warms the caches
//                       A SPACE of atomic uses atomics, and host uses mapped host memory
//   cold:BYTES:STRIDE   touches each address for the first time, once the TLBs have its page
//   shared:WAYS         has a warp meet so many times in each bank
#include "experiment.h"

#include <algorithm>

using Address = unsigned long long;
constexpr int unrolled = 64, constantWords = 8192, sharedWords = 2048;

__constant__ Address constants[constantWords];

#define LOAD(Name, text)                                                                           \
  struct Name {                                                                                    \
    __device__ void operator()(Address& at) const { asm volatile(text " %0, [%0];" : "+l"(at)); }  \
  };
LOAD(GlobalLoad, "ld.global.u64")
LOAD(ConstantLoad, "ld.const.u64")
#if __CUDA_ARCH__ < 200
LOAD(L2Load, "ld.global.u64")
LOAD(Atomic, "ld.global.u64")
LOAD(HostLoad, "ld.global.u64")
#else
LOAD(L2Load, "ld.global.cg.u64")
LOAD(HostLoad, "ld.global.cv.u64")
struct Atomic {
  __device__ void operator()(Address& at) const {
    asm volatile("atom.global.cas.b64 %0, [%0], 0, 0;" : "+l"(at));
  }
};
#endif

template <class Load, class Place>
__device__ void follow(Load load, Place at, int warming, int timed, Address* out) {
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    const unsigned start = clock();
#pragma unroll 1
    for (int left = pass == 0 ? warming : timed; left > 0; left -= unrolled) {
#pragma unroll
      for (int step = 0; step < unrolled; ++step) load(at);
    }
    *(volatile unsigned*)(out + 1) = unsigned(at);
    *out = unsigned(clock()) - start;
  }
}

template <class Load>
__global__ void chase(Load load, Address start, int warming, int timed, Address* out) {
  follow(load, start + threadIdx.x, warming, timed, out);
}

__global__ void chaseShared(int stride, int timed, Address* out) {
  __shared__ unsigned words[sharedWords];
  unsigned* own = words + threadIdx.x * stride % sharedWords;
  const auto address = unsigned(__cvta_generic_to_shared(own));
  *(volatile unsigned*)own = address;
  const auto load = [](unsigned& at) {
    asm volatile("ld.shared.u32 %0, [%0];" : "+r"(at)::"memory");
  };
  follow(load, address, unrolled, timed, out);
}

__global__ void locateConstants(Address* out) { *out = __cvta_generic_to_constant(constants); }

__global__ void link(Address* memory, size_t count, size_t step, Address base) {
  for (size_t at = threadIdx.x * step; at < count; at += blockDim.x * step)
    memory[at] = base + (at + step < count ? at + step : 0) * sizeof(Address);
}

void evict() { check(cudaFree(zeros<char>(2 * size_t(deviceProperties().l2CacheSize)))); }

double measure(const Measurement& asked) {
  Address* out = zeros<Address>(2);
  if (asked.word == "shared") {
    // Kepler's banks are two words wide, so there it takes twice the stride, and a warp has 32
    // lanes.
    const int ways = asked.numbers.at(0), timed = 256;
    chaseShared<<<1, 32>>>(deviceProperties().major == 3 && ways > 1 ? 2 * ways : ways, timed, out);
    return double(download(out, 1)[0]) / timed;
  }

  const size_t bytes = asked.numbers.at(0), stride = asked.numbers.at(1), steps = bytes / stride;
  const size_t count = bytes / sizeof(Address), step = stride / sizeof(Address);
  const int timed = asked.word == "cold" ? steps - unrolled : 256;
  Address* memory = nullptr;
  const bool isOnHost = asked.word == "host";
  check(isOnHost ? cudaHostAlloc(&memory, bytes, cudaHostAllocMapped) : cudaMalloc(&memory, bytes));
  if (asked.word == "constant") {
    locateConstants<<<1, 1>>>(out);
    const Address base = download(out, 1)[0];
    link<<<1, 32>>>(memory, count, step, base);
    check(cudaMemcpyToSymbol(constants, memory, bytes, 0, cudaMemcpyDeviceToDevice));
    chase<<<1, 1>>>(ConstantLoad(), base, steps, timed, out);
  } else {
    const auto base = Address(memory);
    link<<<1, 32>>>(memory, count, step, base);
    if (asked.word == "cold") evict();
    if (isOnHost)
      chase<<<1, 1>>>(HostLoad(), base, steps, timed, out);
    else if (asked.word == "atomic")
      chase<<<1, 1>>>(Atomic(), base, steps, timed, out);
    else if (asked.word == "l2")
      chase<<<1, 1>>>(L2Load(), base, steps, timed, out);
    else
      chase<<<1, 1>>>(GlobalLoad(), base, asked.word == "cold" ? unrolled : steps, timed, out);
  }
  const double clocks = double(download(out, 1)[0]) / timed;
  check(isOnHost ? cudaFreeHost(memory) : cudaFree(memory));
  return clocks;
}

int main(int count, char** names) { return measureAll(count, names, measure); }
