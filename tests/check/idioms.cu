// Correct code that looks much like the planted bugs. None of it is a finding. With an argument,
// it only keeps kernels waiting for a long time.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_pipeline.h>

#include <initializer_list>
#include <thread>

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

__global__ void paddedScan(int* p, int count) {
  __shared__ int s[n];
  if (T < count) s[T] = T;
  for (int gap = 1; gap < n; gap *= 2) {
    __syncthreads();
    if (T & gap) s[T] += s[(T & -gap) - 1];
  }
  if (T < count) p[T] = s[T];
}

__global__ void neighbouringBytes(char* p) { p[blockIdx.x + blocks * T] = T + blockIdx.x; }

__global__ void earlyExit(int* p, int count) {
  __shared__ int s[n];
  if (T >= count) return;
  s[T] = T;
  __syncthreads();
  p[T] = s[count - 1 - T];
}

__global__ void copyWords(int* to, const int* from) { to[T] = from[T]; }
__global__ void stagePadded(Padded* to, const Padded* from) {
  __shared__ Padded s[n];
  s[T] = from[T];
  __syncthreads();
  to[T] = s[n - 1 - T];
}

/// The spare lanes add up garbage, which no result takes in.
__global__ void spareLanes(int* p, int count) {
  __shared__ int s[32];
  if (T < count) s[T] = T;
  __syncwarp();
  int sum = s[T];
  for (int gap = count / 2; gap > 0; gap /= 2) sum += __shfl_down_sync(~0U, sum, gap);
  if (T == 0) *p = sum;
}

__global__ void mergePastEnds(int* p, int count) {
  __shared__ int keys[n];
  for (int i = 0; i < 2 * count; i++) keys[i] = i % count;
  int a = 0, b = count, aKey = keys[a], bKey = keys[b], common = 0;
#pragma unroll
  for (int step = 0; step < 8; step++) {
    const bool takesA = aKey <= bKey, takesB = bKey <= aKey;
    common += a < count && b < 2 * count && takesA && takesB;
    if (takesA) aKey = keys[++a];
    if (takesB) bKey = keys[++b];
  }
  *p = common;
}

__global__ void ballotSum(int* p, int count) {
  const unsigned members = __ballot_sync(~0U, T < count);
  if (T >= count) return;
  int sum = T;
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(members, sum, gap);
  if (T == 0) *p = sum;
}

__global__ void shuffleAcrossPaths(int* p, int* q) {
  if (T % 2)
    p[T] = __shfl_xor_sync(~0U, T, 1);
  else
    atomicAdd(q, __shfl_xor_sync(~0U, 2 * T, 1));
  p[32 + T] = 1;
}

__global__ void increment(int* p) { p[T]++; }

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

/// Each block hears only from the one before it.
__global__ void relay(int* p, volatile int* flags) {
  if (blockIdx.x != 0 && T == 0)
    while (flags[blockIdx.x - 1] == 0) continue;
  __syncthreads();
  p[blockIdx.x * n + T] = blockIdx.x == 0 ? T + 1 : p[n - 1 - T] + 1;
  __syncthreads();
  if (T == 0) __threadfence(), flags[blockIdx.x] = 1;
}

/// Whichever child comes second sums the two.
__global__ void sumTree(int* sums, int* visits) {
  int node = 2 * n + blockIdx.x * n + T;
  for (sums[node] = T + 1; node /= 2; sums[node] = sums[2 * node] + sums[2 * node + 1]) {
    __threadfence();
    if (atomicAdd(visits + node, 1) == 0) return;
  }
}

__global__ void localArrays(int* p, int at) {
  int first[16], second[8];
  for (int i = 0; i < 16; i++) first[i] = second[i / 2] = p[i];
  int* either = at % 2 ? first + 8 : second;
  either[at % 8]++;
  for (const int* next = first + at % 16; next != first + 16; ++next)
    p[n] += *next + second[at % 8];
}

#pragma nv_diag_suppress static_var_with_dynamic_init
__global__ void bulkStages(const int* p, int* q) {
  __shared__ alignas(16) int s[2][n];
  __shared__ cuda::barrier<cuda::thread_scope_block> full[2], empty[2];
  if (T < 2) init(&full[T], n), init(&empty[T], n);
  __syncthreads();
  int sum = 0;
  for (int round = 0; round < blocks; round++) {
    const cuda::aligned_size_t<16> bytes(sizeof s[0]);
    if (T == 0) cuda::memcpy_async(s[round % 2], p + round * n, bytes, full[round % 2]);
    full[round % 2].arrive_and_wait();
    sum += s[round % 2][n - 1 - T];
    empty[round % 2].arrive_and_wait();
  }
  q[T] = sum;
}

__global__ void __cluster_dims__(2) clusterSums(int* p) {
  __shared__ int s[n];
  const cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  int* theirs = cluster.map_shared_rank(s, cluster.block_rank() ^ 1);
  s[T] = T;
  cluster.sync();
  atomicAdd(theirs + T / 2, 1);
  cluster.sync();
  p[blockIdx.x * n + T] = theirs[n - 1 - T] + s[T ^ 32];
  cluster.sync();
}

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

__global__ void answer(volatile int* flags, int* p) {
  while (flags[0] == 0) continue;
  p[1] = p[0] + 1;
  __threadfence_system();
  flags[1] = 1;
}
__global__ void raise(volatile int* flag) { *flag = 1; }

/// The host uses memory beside the device's, and takes its time over what a kernel waits for.
bool hostTurns(int* p, std::chrono::milliseconds delay) {
  int *managed, *flags;
  cudaStream_t a, b;
  cudaMallocManaged(&managed, 8 * n);
  cudaMallocHost(&flags, 8);
  for (cudaStream_t* stream : {&a, &b}) cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
  increment<<<1, n, 0, a>>>(managed);
  managed[n] = flags[0] = flags[1] = 0;
  cudaStreamSynchronize(a);

  answer<<<1, 1, 0, a>>>(flags, managed);
  std::this_thread::sleep_for(delay);
  managed[0] = 4;
  __atomic_store_n(flags, 1, __ATOMIC_RELEASE);
  while (__atomic_load_n(flags + 1, __ATOMIC_ACQUIRE) == 0) continue;
  const bool isRight = managed[1] == 5;

  cudaMemset(p, 0, 8);
  cudaDeviceSynchronize();
  answer<<<1, 1, 0, a>>>(p, managed);
  std::thread helper([&] {
    std::this_thread::sleep_for(delay);
    raise<<<1, 1, 0, b>>>(p);
  });
  cudaStreamSynchronize(a);
  helper.join();
  cudaFree(managed);
  cudaFreeHost(flags);
  return isRight;
}

int main(int count, char**) {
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
  if (!hostTurns(p, std::chrono::milliseconds(count > 1 ? 800 : 0))) return 1;
  if (count > 1) return cudaDeviceSynchronize();
  sameValue<<<blocks, n>>>(zeros(p));
  fillPadded<<<1, n>>>(padded);
  copyPadded<<<1, n>>>(padded + n, padded);
  stagePadded<<<1, n>>>(padded + n, padded);
  copyWords<<<1, 4 * n>>>(reinterpret_cast<int*>(padded + n), reinterpret_cast<int*>(padded));
  droppedGarbage<<<1, n>>>(p, 40);
  paddedScan<<<1, n>>>(p, 40);
  neighbouringBytes<<<blocks, n>>>(reinterpret_cast<char*>(p));
  earlyExit<<<1, n>>>(p, 40);
  spareLanes<<<1, 32>>>(p, 8);
  mergePastEnds<<<1, 1>>>(p, 3);
  ballotSum<<<1, 32>>>(p, 20);
  shuffleAcrossPaths<<<1, 32>>>(p, zeros(q));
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
  relay<<<blocks, n>>>(p, zeros(q));
  sumTree<<<2, n>>>(p, zeros(q));
  localArrays<<<1, 1>>>(p, 7);
  bulkStages<<<1, n>>>(p, q);
  clusterSums<<<blocks, n>>>(p);
  streams(p);
  for (void* memory : std::initializer_list<void*>{p, q, padded}) cudaFree(memory);
  return cudaDeviceSynchronize();
}
