// Gives the clocks that a load takes, in a chain where each loads the next one's address. After
// Wong et al., and Mei and Chu.
//   SPACE:BYTES:STRIDE  goes round so many bytes of global, l2 (global, past L1) or constant
//                       memory, after a round that warms the caches
//                       SPACE may also be readonly (as __ldg), atomic, or host (mapped memory)
//   cold:BYTES:STRIDE   touches each address for the first time, once the TLBs have its page
//   shared:WAYS         has a warp meet so many times in each bank
//   contended:LANES     has so many lanes exchange one word of shared memory
//   clock:1             gives instead the clocks from one reading of the clock to the next
#include "experiment.h"

using Address = unsigned long long;
constexpr int unrolled = 128, timed = 256, constantWords = 8192, sharedWords = 2048;

__constant__ Address constants[constantWords];

#define LOAD(Name, text)                                                                           \
  struct Name {                                                                                    \
    __device__ void operator()(Address& at) const { asm volatile(text " %0, [%0];" : "+l"(at)); }  \
  };
LOAD(GlobalLoad, "ld.global.u64")
LOAD(ConstantLoad, "ld.const.u64")
#if __CUDA_ARCH__ < 350
LOAD(ReadOnlyLoad, "ld.global.u64")
#else
LOAD(ReadOnlyLoad, "ld.global.nc.u64")
#endif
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
__device__ void follow(Load load, Place at, int warming, Address* out) {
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
__global__ void chase(Load load, Address start, int warming, Address* out) {
  follow(load, start + threadIdx.x, warming, out);
}

__global__ void chaseShared(int stride, Address* out) {
  __shared__ unsigned words[sharedWords];
  unsigned* own = words + threadIdx.x * stride % sharedWords;
  const auto address = unsigned(__cvta_generic_to_shared(own));
  *(volatile unsigned*)own = address;
  const auto load = [](unsigned& at) {
    asm volatile("ld.shared.u32 %0, [%0];" : "+r"(at)::"memory");
  };
  follow(load, address, unrolled, out);
}

__global__ void contend(Address* out) {
#if __CUDA_ARCH__ >= 120
  __shared__ unsigned words[32];
  words[threadIdx.x] = 0;
  __syncthreads();
  follow([](unsigned& at) { at = atomicExch(words + at, at); }, threadIdx.x / 32, unrolled, out);
#endif
}

__global__ void readClockTwice(Address* out) {
  const unsigned first = clock(), second = clock();
  *out = (second - first) * timed;
}

__global__ void locateConstants(Address* out) { *out = __cvta_generic_to_constant(constants); }

/// Makes a ring of addresses from `base`. A copy, unlike a kernel, leaves the SMs' TLBs alone.
void link(void* memory, size_t steps, size_t stride, Address base) {
  std::vector<Address> next(steps);
  for (size_t step = 0; step < steps; ++step) next[step] = base + (step + 1) % steps * stride;
  check(cudaMemcpy2D(memory, stride, next.data(), sizeof base, sizeof base, steps,
                     cudaMemcpyDefault));
}

void chaseConstants(size_t bytes, size_t stride, Address* out) {
  locateConstants<<<1, 1>>>(out);
  const Address base = download(out, 1)[0];
  void* memory = nullptr;
  check(cudaGetSymbolAddress(&memory, constants));
  link(memory, bytes / stride, stride, base);
  chase<<<1, 1>>>(ConstantLoad(), base, bytes / stride, out);
}

void chaseGlobal(const std::string& space, size_t bytes, size_t stride, Address* out) {
  void* memory = nullptr;
  check(space == "host" ? cudaHostAlloc(&memory, bytes, cudaHostAllocMapped)
                        : cudaMalloc(&memory, bytes));
  const auto base = Address(memory);
  const int steps = bytes / stride;
  link(memory, steps, stride, base);
  if (space == "cold") {
    require(steps >= unrolled + timed, "a cold chain is too short");
    check(cudaFree(zeros<char>(2 * size_t(deviceProperties().l2CacheSize)))); // Evicts it.
    chase<<<1, 1>>>(GlobalLoad(), base, unrolled, out);
  }
  if (space == "global") chase<<<1, 1>>>(GlobalLoad(), base, steps, out);
  if (space == "readonly") chase<<<1, 1>>>(ReadOnlyLoad(), base, steps, out);
  if (space == "l2") chase<<<1, 1>>>(L2Load(), base, steps, out);
  if (space == "atomic") chase<<<1, 1>>>(Atomic(), base, steps, out);
  if (space == "host") chase<<<1, 1>>>(HostLoad(), base, steps, out);
  check(cudaDeviceSynchronize());
  check(space == "host" ? cudaFreeHost(memory) : cudaFree(memory));
}

double measure(const Measurement& asked) {
  Address* out = zeros<Address>(2);
  const size_t size = asked.numbers.at(0);
  if (asked.word == "shared") // Kepler's banks are two words wide.
    chaseShared<<<1, 32>>>(deviceProperties().major == 3 && size > 1 ? 2 * size : size, out);
  else if (asked.word == "clock")
    readClockTwice<<<1, 1>>>(out);
  else if (asked.word == "contended")
    contend<<<1, size>>>(out);
  else if (asked.word == "constant")
    chaseConstants(size, asked.numbers.at(1), out);
  else
    chaseGlobal(asked.word, size, asked.numbers.at(1), out);
  const Address clocks = download(out, 1)[0];
  require(clocks != 0, "there is no measurement " + asked.word);
  return double(clocks) / timed;
}

int main(int count, char** names) { return measureAll(count, names, measure); }
