// Correct code that looks much like the planted bugs. None of it is a finding.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include <initializer_list>

#define T threadIdx.x
constexpr int n = 64, blocks = 4;

__global__ void sameValue(int* p) {
  __shared__ int flag;
  flag = p[1] + 7;
  p[0] = flag;
}

struct Padded {
  char tag;
  alignas(8) int value;
};
__global__ void fillPadded(Padded* p) {
  p[T].tag = 1;
  p[T].value = T;
}
__global__ void copyPadded(Padded* to, const Padded* from) { to[T] = from[T]; }

__global__ void droppedGarbage(int* p, int count) {
  __shared__ int s[n];
  if (T < count) s[T] = T;
  __syncthreads();
  const int value = static_cast<volatile int*>(s)[T] * 3;
  __syncthreads();
  if (T < count) p[T] = value;
}

__global__ void neighbouringBytes(char* p) { p[blockIdx.x + blocks * T] = T + blockIdx.x; }

__global__ void earlyExit(int* p, int count) {
  __shared__ int s[n];
  if (T >= count) return;
  s[T] = T;
  __syncthreads();
  p[T] = s[count - 1 - T];
}

__global__ void volatileWarp(int* p) {
  __shared__ int s[n];
  s[T] = T;
  __syncthreads();
  volatile int* v = s;
  if (T < 32)
    for (int gap = 32; gap > 0; gap /= 2) v[T] = v[T] + v[T + gap];
  if (T == 0) *p = s[0];
}

__global__ void halfWarps(int* p) {
  __shared__ int s[n];
  s[T] = T;
  __syncwarp(T % 32 < 16 ? 0xffff : 0xffff0000);
  p[T] = s[T ^ 15];
}

__global__ void namedBarrier(int* p) {
  __shared__ int s[32];
  if (T < 32) {
    s[T] = T;
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    p[T] = s[63 - T];
  }
}

__global__ void lastBlock(int* parts, unsigned* done) {
  __shared__ bool isLast;
  parts[blockIdx.x * n + T] = T + blockIdx.x;
  __threadfence();
  __syncthreads();
  if (T == 0) isLast = atomicInc(done, blocks) == blocks - 1;
  __syncthreads();
  if (!isLast) return;
  for (int block = 1; block < blocks; block++) parts[T] += parts[block * n + T];
  if (T == 0) *done = 0;
}

__global__ void lock(int* p) {
  while (atomicCAS(p, 0, 1) != 0) {
  }
  __threadfence();
  p[1]++;
  __threadfence();
  atomicExch(p, 0);
}

__global__ void volatileFlag(int* p) {
  volatile int* flag = p;
  if (blockIdx.x == 1) {
    p[1] = 5;
    __threadfence();
    *flag = 1;
    return;
  }
  while (*flag == 0) {
  }
  __threadfence();
  p[2] = p[1];
}

__global__ void swapLoop(int* p) {
  for (int seen = *p, expected = ~seen; seen != expected;) {
    expected = seen;
    seen = atomicCAS(p, expected, expected * 3 + T);
  }
}

__global__ void glance(int* p) {
  if (*p < 100) atomicAdd(p, 1);
}

__global__ void gridSync(int* p, int* q) {
  const int i = blockIdx.x * n + T;
  p[i] = i + 1;
  cooperative_groups::this_grid().sync();
  q[i] = p[blocks * n - 1 - i];
}

__global__ void awaitedCopy(int* p, int* q) {
  __shared__ int s[2 * n];
  for (int stage = 0; stage < 2; stage++) {
    __pipeline_memcpy_async(s + stage * n + T, p + stage * n + T, 4);
    __pipeline_commit();
  }
  __pipeline_wait_prior(1);
  __syncthreads();
  q[T] = s[n - 1 - T];
  __pipeline_wait_prior(0);
}

__global__ void heap(int* p) {
  auto* own = static_cast<volatile int*>(malloc(4));
  *const_cast<int*>(own) = T + blockIdx.x;
  p[blockIdx.x * n + T] = *own;
  free(const_cast<int*>(own));
}

__global__ void increment(int* p) { p[T]++; }

/// Each way in which the host can order two streams.
void streams(int* p) {
  cudaStream_t a, b, brief;
  cudaEvent_t event;
  for (cudaStream_t* stream : {&a, &b, &brief}) cudaStreamCreate(stream);
  cudaEventCreate(&event);
  const auto step = [&](cudaStream_t stream) { increment<<<1, n, 0, stream>>>(p); };
  step(a);
  cudaEventRecord(event, a);
  cudaStreamWaitEvent(b, event);
  step(b);
  step(nullptr);
  step(a);
  while (cudaStreamQuery(a) == cudaErrorNotReady) {
  }
  step(b);
  cudaEventRecord(event, b);
  while (cudaEventQuery(event) == cudaErrorNotReady) {
  }
  step(brief);
  cudaStreamDestroy(brief);
  cudaDeviceSynchronize();
  step(a);
  cudaStreamSynchronize(a);
  cudaMemsetAsync(p, 0, 4 * n, b);
}

int main() {
  constexpr size_t bytes = 4 * n * blocks;
  int *p, *q;
  Padded* padded;
  cudaMalloc(&p, bytes);
  cudaMalloc(&q, bytes);
  cudaMalloc(&padded, 2 * n * sizeof *padded);
  const auto zeros = [&](int* memory) {
    cudaMemset(memory, 0, bytes);
    return memory;
  };
  sameValue<<<blocks, n>>>(zeros(p));
  fillPadded<<<1, n>>>(padded);
  copyPadded<<<1, n>>>(padded + n, padded);
  droppedGarbage<<<1, n>>>(p, 40);
  neighbouringBytes<<<blocks, n>>>(reinterpret_cast<char*>(p));
  earlyExit<<<1, n>>>(p, 40);
  volatileWarp<<<1, n>>>(p);
  halfWarps<<<1, n>>>(p);
  namedBarrier<<<1, n>>>(p);
  lastBlock<<<blocks, n>>>(p, reinterpret_cast<unsigned*>(zeros(q)));
  lock<<<blocks, n>>>(zeros(p));
  volatileFlag<<<2, 1>>>(zeros(p));
  swapLoop<<<blocks, n>>>(p);
  glance<<<blocks, n>>>(zeros(p));
  void* arguments[] = {&p, &q};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(gridSync), blocks, n, arguments);
  awaitedCopy<<<1, n>>>(p, q);
  heap<<<blocks, n>>>(p);
  streams(p);
  for (void* memory : std::initializer_list<void*>{p, q, padded}) cudaFree(memory);
  return cudaDeviceSynchronize();
}
