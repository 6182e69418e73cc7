// Runs the experiments that its arguments name, for profile_test.py.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>

constexpr int threads = 512;

// Each of 32 cases is a different chain, so they cannot be merged.
template <int which>
__device__ float pick(int choice, float x) {
  if (choice == which) {
#pragma unroll 1
    for (int round = 0; round < 12; ++round)
      for (int step = 0; step < 16; ++step) x = x * x + which;
  }
  if constexpr (which < 31) return pick<which + 1>(choice, x);
  return x;
}

__global__ void branches(float* data, int shift, int mask) {
  data[threadIdx.x] = pick<0>(threadIdx.x >> shift & mask, data[threadIdx.x]);
}

template <class T, int chains>
__global__ void arithmetic(float* data) {
  T x[chains];
  for (int chain = 0; chain < chains; ++chain) x[chain] = data[threadIdx.x + chain];
  const T y = data[0];
#pragma unroll 1
  for (int round = 0; round < 8; ++round)
#pragma unroll
    for (int step = 0; step < 128; ++step) x[step % chains] = x[step % chains] * y + y;
  for (int chain = 0; chain < chains; ++chain) data[threadIdx.x + chain] = x[chain];
}

// GF104 takes doubles far more slowly than GF100, so its code has to spread them among the floats.
__global__ void mixed(float* data) {
  constexpr int count = 44;
  double wide[2] = {data[0], data[1]};
  float narrow[count];
  for (int at = 0; at < count; ++at) narrow[at] = data[at];
#pragma unroll 1
  for (int round = 0; round < 32; ++round) {
    for (int step = 0; step < 4; ++step) {
      for (double& x : wide) x = x * x + 1;
      for (float& x : narrow) x = x * x + 1;
    }
    __syncthreads();
  }
  float sum = wide[0] + wide[1];
  for (const float x : narrow) sum += x;
  data[threadIdx.x] = sum;
}

template <int registers>
__global__ void __maxnreg__(registers) pressure(float* data) {
  constexpr int count = 16;
  float x[count];
  for (int at = 0; at < count; ++at) x[at] = data[threadIdx.x + at];
#pragma unroll 1
  for (int round = 0; round < 32; ++round)
    for (int at = 0; at < count; ++at) x[at] = x[at] * x[(at + count - 1) % count] + 1;
  for (int at = 0; at < count; ++at) data[threadIdx.x + at] = x[at];
}

__global__ void counted(float* data) {
  __shared__ float tile[32 * 32];
  tile[threadIdx.x * 32] = data[threadIdx.x * 2];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x] * 3 + 1;
}

__global__ void tickets(float* data) {
  const int ticket = atomicAdd(reinterpret_cast<int*>(data), 1);
  data[1 + ticket] = blockIdx.x + clock() % 1000;
}

__global__ void keepAdding(float* data, int rounds) {
  for (int round = 0; round < rounds; ++round) data[(threadIdx.x + round) % threads] += 1;
}

__global__ void delay(unsigned clocks) {
  for (const unsigned start = clock(); unsigned(clock()) - start < clocks;) {
  }
}

__global__ void twoBarriers() {
#if __CUDA_ARCH__ >= 200
  if (threadIdx.x < 32)
    asm volatile("bar.sync 1, 64;"); // first barrier
  else
    asm volatile("bar.sync 2, 64;"); // second barrier
#endif
}

__global__ void awaitLastBlock(volatile float* flag) {
  if (blockIdx.x == gridDim.x - 1) *flag = 1;
  while (*flag == 0) {
  }
}

__global__ void lockInTurn(int* lock) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  ++*static_cast<volatile int*>(lock + 1);
  atomicExch(lock, 0);
}

__global__ void lockSafely(int* lock) {
  for (bool isDone = false; !isDone;) {
    if (atomicCAS(lock, 0, 1) != 0) continue;
    ++*static_cast<volatile int*>(lock + 1);
    atomicExch(lock, 0);
    isDone = true;
  }
}

void printDelays(int streamCount) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  cudaEventRecord(start);
  for (int count = 0; count < streamCount; ++count) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    delay<<<1, 1, 0, stream>>>(1'000'000);
  }
  cudaEventRecord(stop);
  cudaEventSynchronize(stop);
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, stop);
  std::printf("%f\n", milliseconds);
}

void printPeakKilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld\n", usage.ru_maxrss);
}

int main(int count, char** words) {
  float *data = nullptr, host[threads * 4];
  cudaMalloc(&data, sizeof host);
  cudaFuncSetCacheConfig(pressure<16>, cudaFuncCachePreferL1);
  for (int at = 1; at < count; ++at) {
    const std::string word = words[at];
    cudaMemset(data, 0, sizeof host);
    if (word == "uniform") branches<<<1, threads>>>(data, 0, 0);
    if (word == "by-warp") branches<<<1, threads>>>(data, 5, 31);
    if (word == "by-lane") branches<<<1, threads>>>(data, 0, 31);
    if (word == "chain") arithmetic<float, 1><<<7, 1024>>>(data);
    if (word == "floats") arithmetic<float, 4><<<7, 1024>>>(data);
    if (word == "doubles") arithmetic<double, 4><<<7, 1024>>>(data);
    if (word == "mixed") mixed<<<1, threads>>>(data);
    if (word == "roomy") pressure<32><<<60, 256>>>(data);
    if (word == "spills") pressure<16><<<60, 256>>>(data);
    if (word == "counted") counted<<<1, 32>>>(data);
    if (word == "tickets") tickets<<<24, 64>>>(data);
    if (word == "short") keepAdding<<<1, 32>>>(data, 100);
    if (word == "long") keepAdding<<<1, 32>>>(data, 200'000);
    if (word == "memory") printPeakKilobytes();
    if (word == "delay") printDelays(1);
    if (word == "delays") printDelays(4);
    if (word == "barriers") twoBarriers<<<1, 64>>>();
    if (word == "crowd") awaitLastBlock<<<1000, 32>>>(data);
    if (word == "lock") lockInTurn<<<1, 32>>>(reinterpret_cast<int*>(data));
    if (word == "safe-lock") lockSafely<<<2, 32>>>(reinterpret_cast<int*>(data));
    if (word == "fault") counted<<<1, 32>>>(nullptr);
    if (word == "interrupt") kill(getppid(), SIGINT), pause();
    if (const cudaError_t error = cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost))
      return std::printf("%s\n", cudaGetErrorName(error)), 3;
    if (word == "tickets") std::printf("%g %g %g\n", host[1], host[700], host[1536]);
  }
}
