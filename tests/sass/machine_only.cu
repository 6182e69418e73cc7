// Built without PTX. Each kernel is checked against the same code on the host.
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

__global__ void greet() { printf("thread %d has a stack\n", int(threadIdx.x)); }

extern "C" __global__ void trigger() { asm volatile("pmevent 1;"); }

void check(const char* name, void (*kernel)(uint64_t*), unsigned blocks,
           uint64_t (*expected)(unsigned)) {
  uint64_t* out = nullptr;
  cudaMallocManaged(&out, sizeof *out * blocks * threads);
  kernel<<<blocks, threads, threads * sizeof(int)>>>(out);
  unsigned wrong = cudaDeviceSynchronize() != cudaSuccess;
  for (unsigned i = 0; i < blocks * threads; ++i) wrong += out[i] != expected(i);
  printf("%s: %u wrong\n", name, wrong);
}

int main(int argc, char**) {
  if (argc > 1) {
    trigger<<<1, 1>>>();
    return cudaGetLastError() != cudaSuccess;
  }
  greet<<<1, 1>>>();
  check("arithmetic", arithmetic, 1024, divide);
  check("calls", calls, 1, branch);
  check("memory", memory, 1, expectedOfMemory);
}
