// kernel:N:ELEMENTS gives the milliseconds that the Nth of Harris's seven kernels takes to sum so
// many ints, with blocks of 128 threads.
#include "experiment.h"

constexpr unsigned threads = 128, cascadeBlocks = 64;

extern __shared__ int partial[];

__device__ void finish(int* out) {
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

__device__ void loadOne(const int* in, unsigned count) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  partial[threadIdx.x] = at < count ? in[at] : 0;
  __syncthreads();
}

__device__ void loadTwo(const int* in, unsigned count, unsigned size) {
  const unsigned at = blockIdx.x * size * 2 + threadIdx.x;
  int sum = at < count ? in[at] : 0;
  if (at + size < count) sum += in[at + size];
  partial[threadIdx.x] = sum;
  __syncthreads();
}

__device__ void halveDownTo(unsigned left) {
#pragma unroll 1
  for (unsigned half = blockDim.x / 2; half > left; half >>= 1) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
}

// The lanes of a warp keep in step, so these need no barrier.
__device__ void sumLastWarp() {
  if (threadIdx.x >= 32) return;
  volatile int* own = partial + threadIdx.x;
#pragma unroll
  for (unsigned half = 32; half > 0; half >>= 1) own[0] += own[half];
}

__device__ void sumUnrolled() {
  if (threadIdx.x < threads / 2) partial[threadIdx.x] += partial[threadIdx.x + threads / 2];
  __syncthreads();
  sumLastWarp();
}

__global__ void divergent(const int* in, int* out, unsigned count) {
  loadOne(in, count);
#pragma unroll 1
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    // Today's compiler sees that the divisor is a power of two, which that of 2007 did not.
    unsigned divisor = 2 * step;
    asm("" : "+r"(divisor));
    if (threadIdx.x % divisor == 0) partial[threadIdx.x] += partial[threadIdx.x + step];
    __syncthreads();
  }
  finish(out);
}

__global__ void conflicting(const int* in, int* out, unsigned count) {
  loadOne(in, count);
#pragma unroll 1
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    const unsigned at = 2 * step * threadIdx.x;
    if (at < blockDim.x) partial[at] += partial[at + step];
    __syncthreads();
  }
  finish(out);
}

__global__ void sequential(const int* in, int* out, unsigned count) {
  loadOne(in, count);
  halveDownTo(0);
  finish(out);
}

__global__ void addOnLoad(const int* in, int* out, unsigned count) {
  loadTwo(in, count, blockDim.x);
  halveDownTo(0);
  finish(out);
}

__global__ void lastWarpUnrolled(const int* in, int* out, unsigned count) {
  loadTwo(in, count, blockDim.x);
  halveDownTo(32);
  sumLastWarp();
  finish(out);
}

__global__ void fullyUnrolled(const int* in, int* out, unsigned count) {
  loadTwo(in, count, threads);
  sumUnrolled();
  finish(out);
}

__global__ void manyPerThread(const int* in, int* out, unsigned count) {
  int sum = 0;
#pragma unroll 1
  for (unsigned at = blockIdx.x * threads * 2 + threadIdx.x; at < count;
       at += threads * 2 * gridDim.x) {
    sum += in[at];
    if (at + threads < count) sum += in[at + threads];
  }
  partial[threadIdx.x] = sum;
  __syncthreads();
  sumUnrolled();
  finish(out);
}

int main(int count, char** names) {
  const std::vector<void (*)(const int*, int*, unsigned)> kernels{
      divergent,        conflicting,   sequential,   addOnLoad,
      lastWarpUnrolled, fullyUnrolled, manyPerThread};
  return measureAll(count, names, [&](const Measurement& asked) {
    const size_t number = asked.numbers.at(0), elements = asked.numbers.at(1);
    int *in = upload(std::vector<int>(elements, 1)), *out = zeros<int>(elements / threads);
    const double time = milliseconds([&] {
      for (unsigned left = elements; left > 1; std::swap(in, out)) {
        const unsigned each = number < 4 ? threads : 2 * threads;
        const unsigned blocks =
            std::min((left + each - 1) / each, number == 7 ? cascadeBlocks : ~0U);
        kernels.at(number - 1)<<<blocks, threads, threads * sizeof(int)>>>(in, out, left);
        left = blocks;
      }
    });
    require(download(in, 1)[0] == int(elements), "the sum is wrong");
    return time;
  });
}
