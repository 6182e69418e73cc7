// Built without PTX. Each kernel is checked against the same code on the host.
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>

#include <alloca.h>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

#define BOTH __host__ __device__
constexpr int threads = 256;

BOTH uint64_t mix(uint64_t x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15 + 1;
  return (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
}

template <class Real>
BOTH Real realOf(uint64_t bits) {
  Real real;
  memcpy(&real, &bits, sizeof real);
  return real;
}

template <class Real>
BOTH uint64_t bitsOf(Real real) {
  uint64_t bits = 0;
  if (real == real) memcpy(&bits, &real, sizeof real);
  return bits;
}

template <class Real>
BOTH uint64_t ofReals(uint64_t a, uint64_t b) {
  const Real x = realOf<Real>(a), y = realOf<Real>(b);
  return mix(bitsOf(x / y)) + mix(bitsOf(1 / y) + 1) + mix(bitsOf(sqrt(x)) + 2) +
         bitsOf(x != x || y != y ? 0 : fmax(x, y) + 0);
}

// Random bits reach the slow paths, and a divisor of all ones is the hardest to round.
BOTH uint64_t divide(unsigned i) {
  const uint64_t a = mix(i), b = mix(a) | (i % 16 == 0 ? 0xfffff007fffff | 0xfULL << 48 : 0);
  const uint64_t divisor = b >> i % 62 | 2;
  return ofReals<float>(a, b) + ofReals<double>(a, b) + a / divisor +
         int64_t(a) % int64_t(divisor) + int(a) / (int(divisor) & ~1) +
         unsigned(a) % unsigned(divisor);
}

__global__ void arithmetic(uint64_t* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = divide(i);
}

BOTH __noinline__ uint64_t recurse(unsigned n) {
  return n < 2 ? n : mix(recurse(n - 1)) + recurse(n - 2);
}

BOTH uint64_t branch(unsigned i) {
  switch (i % 9) {
  case 0: return recurse(i % 11);
  case 1: return mix(i);
  case 2: return i / 7;
  case 3: return mix(i + 3) >> 5;
  case 4: return i * i;
  case 5: return mix(mix(i));
  case 6: return ~i;
  case 7: return i << i % 32;
  default: return 8;
  }
}

__global__ void calls(uint64_t* out) {
  auto* cell = static_cast<uint64_t*>(malloc(8));
  *cell = branch(threadIdx.x);
  __threadfence();
  out[threadIdx.x] = *cell;
  free(cell);
}

__constant__ char letters[3] = {1, 2, 3};
__constant__ int numbers[4] = {10, 20, 30, 40};

// One warp waits for another, and each thread reads through a generic pointer.
__global__ void memory(uint64_t* out) {
  __shared__ volatile int flag;
  extern __shared__ int dynamic[];
  const int t = threadIdx.x;
  int local[2] = {t, -t};
  dynamic[t] = 3 * t;
  if (t == 0) flag = 0;
  __syncthreads();
  if (t == threads - 1) flag = 1000;
  while (t == 0 && flag == 0) {
  }
  __syncthreads();
  const int* volatile places[] = {&dynamic[t ^ 1], &local[t % 2], &numbers[t % 4]};
  out[t] = *places[t % 3] + letters[t % 3] + numbers[t / 64] + flag;
}

uint64_t expectedOfMemory(unsigned index) {
  const int t = index, values[] = {3 * (t ^ 1), t % 2 ? -t : t, 10 * (t % 4 + 1)};
  return values[t % 3] + t % 3 + 1 + 10 * (t / 64 + 1) + 1000;
}

// Lanes leave the loop that adds to shared memory one by one, and the shuffle needs them all.
__global__ void atomics(uint64_t* out) {
  __shared__ float singles[4];
  __shared__ double doubles[4];
  __shared__ unsigned long long sum, most;
  const unsigned t = threadIdx.x;
  if (t < 4) singles[t] = doubles[t] = sum = most = 0;
  __syncthreads();
  float* volatile generic = &singles[t % 4];
  if (t % 8 != 7) {
    atomicAdd(generic, 1.0f);
    atomicAdd(&doubles[t % 4], 0.5);
    atomicAdd(&sum, 0x80000000ULL + t % 2);
    atomicMax(&most, mix(t % 2) >> 40);
  }
  const unsigned partner = __shfl_xor_sync(~0U, t, 7);
  __syncthreads();
  out[t] = partner + uint64_t(singles[t % 4] + doubles[t % 4]) + sum + most;
}

uint64_t expectedOfAtomics(unsigned t) {
  const uint64_t most = (mix(0) > mix(1) ? mix(0) : mix(1)) >> 40;
  return (t ^ 7) + (t % 4 == 3 ? 48 : 96) + 224 * 0x80000000ULL + 96 + most;
}

// Before sm_90 an mbarrier is plain loads, stores and atomics.
__global__ void phases(uint64_t* out) {
  __shared__ uint64_t cells[threads];
  const unsigned t = threadIdx.x;
  uint64_t total = 0;
  out[t] = t;
#if __CUDA_ARCH__ >= 800
  __shared__ __mbarrier_t barrier;
  if (t == 0) __mbarrier_init(&barrier, threads);
  const auto meet = [&] {
    const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) {
    }
  };
#else
  const auto meet = [] { __syncthreads(); };
#endif
  __syncthreads();
  for (unsigned round = 1; round <= 3; ++round) {
    __pipeline_memcpy_async(&cells[t], &out[t], sizeof *out);
#if __CUDA_ARCH__ >= 800
    __pipeline_arrive_on(&barrier);
#endif
    meet();
    total += cells[(t + 64 * round) % threads];
    meet();
  }
  out[t] = total;
}

uint64_t expectedOfPhases(unsigned t) { return 4 * (t % 64) + 384 - t; }

struct Table {
  unsigned entries[8];
};

__device__ __noinline__ unsigned lookUp(const unsigned* entries, unsigned i) { return entries[i]; }

// The address of a parameter, and a stack whose size the cubin cannot state.
__global__ void addresses(uint64_t* out, const __grid_constant__ Table table) {
  const unsigned t = threadIdx.x, count = t % 8 + 1;
  auto* copy = static_cast<unsigned*>(alloca(count * sizeof(unsigned)));
  for (unsigned i = 0; i < count; ++i) copy[i] = lookUp(table.entries, i);
  out[t] = lookUp(copy, count - 1);
}

uint64_t expectedOfAddresses(unsigned t) { return t % 8 * 11; }

// ptxas guards these accesses, moves the pairs whole, and scales denormals for the estimates.
__global__ void idioms(uint64_t* out) {
  __shared__ double2 pairs[threads];
  __shared__ float2 halves[threads];
  __shared__ unsigned sums[threads];
  const unsigned t = threadIdx.x;
  pairs[t] = {t + 0.5, 2.0 * t};
  halves[t] = {ldexpf(1, -2 * int(t % 72)), float(t)};
  sums[t] = t;
  __syncthreads();
  unsigned last = 7; // It keeps its value through the rounds that skip this thread.
  for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
    if (t < stride) sums[t] += last = sums[t + stride];
    __syncthreads();
  }
  const double2 pair = pairs[t ^ 1];
  const float2 half = halves[t ^ 1];
  const int exponents = lrintf(__log2f(rsqrtf(half.x))) - lrintf(__log2f(half.x));
  out[t] = uint64_t(pair.x * pair.y + half.y) + exponents + (uint64_t{last + sums[0]} << 32);
}

uint64_t expectedOfIdioms(unsigned t) {
  unsigned stride = 1, last = t < threads / 2 ? 0 : 7;
  while (stride <= t) stride *= 2;
  for (unsigned i = t + stride; t < threads / 2 && i < threads; i += 2 * stride) last += i;
  const uint64_t u = t ^ 1, total = threads * (threads - 1) / 2;
  return 2 * u * u + 2 * u + 3 * (u % 72) + ((last + total) << 32);
}

// Each quad pair multiplies A, which is all twos, by B, whose column n is all n, and adds 1.
__global__ void quadPairs(uint64_t* out) {
  constexpr unsigned twos = 0x40004000;
  const unsigned column = threadIdx.x % 4 + threadIdx.x / 16 % 2 * 4;
  unsigned b;
  asm("{ .reg .f16 h; cvt.rn.f16.u32 h, %1; mov.b32 %0, {h, h}; }" : "=r"(b) : "r"(column));
  float d[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  asm("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {%0, %1, %2, %3, %4, %5, %6, %7},"
      "{%8, %8}, {%9, %9}, {%0, %1, %2, %3, %4, %5, %6, %7};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]),
        "+f"(d[7])
      : "r"(twos), "r"(b));
  uint64_t packed = 0;
  for (unsigned i = 0; i < 8; ++i) packed |= uint64_t(d[i]) << 8 * i;
  out[threadIdx.x] = packed;
}

uint64_t expectedOfQuadPairs(unsigned t) {
  uint64_t packed = 0;
  for (unsigned i = 0; i < 8; ++i) packed |= uint64_t{8 * ((i & 5) + (t & 2)) + 1} << 8 * i;
  return packed;
}

// Nothing but a NOP says that each lane must store before any loads.
__global__ void handOver(uint64_t* out) {
  static __device__ uint64_t boxes[8 * 4 * threads];
  const unsigned i = blockIdx.x * threads + threadIdx.x;
  boxes[8 * i] = i;
  __syncwarp();
  out[i] = boxes[8 * (i ^ 31)];
}

uint64_t expectedOfHandOver(unsigned i) { return i ^ 31; }

extern "C" __global__ void greet() { printf("thread %d has a stack\n", int(threadIdx.x)); }

template <class... Arguments>
void check(const char* name, void (*kernel)(uint64_t*, Arguments...), unsigned blocks,
           uint64_t (*expected)(unsigned), Arguments... arguments) {
  uint64_t* out = nullptr;
  cudaMallocManaged(&out, sizeof *out * blocks * threads);
  kernel<<<blocks, threads, threads * sizeof(int)>>>(out, arguments...);
  unsigned wrong = cudaDeviceSynchronize() != cudaSuccess;
  for (unsigned i = 0; i < blocks * threads; ++i) wrong += out[i] != expected(i);
  printf("%s: %u wrong\n", name, wrong);
}

int main() {
  greet<<<1, 1>>>();
  if (cudaGetLastError() != cudaSuccess) return 1;
  check("arithmetic", arithmetic, 128, divide);
  check("calls", calls, 1, branch);
  check("memory", memory, 1, expectedOfMemory);
  check("atomics", atomics, 1, expectedOfAtomics);
  check("phases", phases, 1, expectedOfPhases);
  check("addresses", addresses, 1, expectedOfAddresses, Table{{0, 11, 22, 33, 44, 55, 66, 77}});
  check("idioms", idioms, 1, expectedOfIdioms);
  check("hand-over", handOver, 4, expectedOfHandOver);
  check("quad pairs", quadPairs, 1, expectedOfQuadPairs);
}
