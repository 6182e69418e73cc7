// Each finding's pair of programs: the kernel that has the fault, and the same with the fix. A
// comment that names a finding marks the line that it must point to.
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int threads = 256, rounds = 64;

__device__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class Real>
__device__ float damp(float x) {
  return x * Real(0.3) + Real(0.1); // doubles
}
template <bool Fixed>
__global__ void doubles(float* data) {
  float x = data[place()];
  for (int i = 0; i < rounds; ++i) x = Fixed ? damp<float>(x) : damp<double>(x);
  data[place()] = x;
}

template <bool Fixed>
__global__ void uncoalesced(float* data, const float* table) {
  const int all = gridDim.x * blockDim.x;
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < 32; ++i)
    sum += table[Fixed ? i * all + place() : place() * 32 + i]; // uncoalesced
  data[place()] = sum;
}

template <bool Fixed>
__global__ void bank_conflicts(float* data) {
  __shared__ float tile[32][Fixed ? 33 : 32];
  for (int row = threadIdx.x / 32; row < 32; row += threads / 32) tile[row][threadIdx.x % 32] = row;
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < 32; ++i)
    sum += tile[threadIdx.x % 32][(i + blockIdx.x) % 32]; // bank_conflicts
  data[place()] = sum;
}

template <bool Fixed>
__global__ void divergence(float* data) {
  float x = data[place()];
  if ((Fixed ? threadIdx.x / 32 : threadIdx.x) % 2) // divergence
    for (int i = 0; i < 2 * rounds; ++i) x = x * x + 1;
  else
    for (int i = 0; i < 2 * rounds; ++i) x = x * 3 - 2;
  data[place()] = x;
}

template <bool Fixed>
__global__ void __maxnreg__(Fixed ? 63 : 24) spills(float* data, int count) {
  float kept[36];
#pragma unroll
  for (int k = 0; k < 36; ++k) kept[k] = threadIdx.x + k;
#pragma unroll 1
  for (int i = 0; i < count; ++i) // spills
#pragma unroll
    for (int k = 0; k < 36; ++k) kept[k] += kept[(k + 7) % 36] * 0.5f; // spills
  float sum = 0;
#pragma unroll
  for (float value : kept) sum += value;
  data[place()] = sum;
}

template <bool Fixed>
__global__ void local_array(float* data, int count) {
  float sums[8] = {};
#pragma unroll 1
  for (int i = 0; i < count; ++i)
#pragma unroll
    for (int k = 0; k < 8; ++k) sums[Fixed ? k : (k + i * count) % 8u] += i * k; // local_array
  data[place()] = sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

__constant__ float weights[32];
template <bool Fixed>
__global__ void constant_conflicts(float* data) {
  float sum = 0;
  for (int i = 0; i < 16; ++i)
    sum += weights[(i + (Fixed ? blockIdx.x : threadIdx.x)) % 32]; // constant_conflicts
  data[place()] = sum;
}

// The slow launch asks for shared memory that it has no use for.
template <bool Fixed>
__global__ void low_occupancy(float* data, const float* table) {
  data[place()] = 2 * table[place()]; // low_occupancy
}

template <bool Fixed>
__global__ void dependent_chain(float* data, int count) {
  float x[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  const float factor = data[0];
#pragma unroll 1
  for (int i = 0; i < count; ++i)
#pragma unroll
    for (int k = 0; k < 128; ++k) x[Fixed ? k % 8 : 0] *= factor; // dependent_chain
  data[place()] = x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7];
}

__device__ void polynomial(float* data, int count) {
  for (int at = place(); at < count; at += gridDim.x * blockDim.x) {
    float x = at, y = -at;
    for (int i = 0; i < rounds; ++i) x = x * x + 1, y = y * y + 2;
    data[at] = x + y;
  }
}
template <bool Fixed>
__global__ void small_grid(float* data, int count) { // small_grid
  polynomial(data, count);                           // small_grid
}
template <bool Fixed>
__global__ void partial_wave(float* data, int count) { // partial_wave
  polynomial(data, count);                             // partial_wave
}

template <bool Fixed>
__global__ void slow_division(float* data, float divisor, float inverse) {
  float x = place() + 1;
  for (int i = 0; i < rounds; ++i) x = (Fixed ? x * inverse : x / divisor) + 1; // slow_division
  data[place()] = x;
}

template <bool Fixed>
__global__ void slow_remainder(float* data, unsigned size) {
  unsigned long long x = place();
  for (int i = 0; i < 16; ++i) x = (Fixed ? x & (size - 1) : x % size) * x + i; // slow_remainder
  data[place()] = x;
}

template <bool Fixed>
__global__ void slow_function(float* data) {
  float x = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < 16; ++i) x = Fixed ? __sinf(x + i) : sinf(x + i); // slow_function
  data[place()] = x;
}

__device__ __noinline__ float stepApart(float x, float y) { return x * y + 1; }
template <bool Fixed>
__global__ void call(float* data, float factor) {
  float x = data[place()];
  for (int i = 0; i < rounds; ++i) x = Fixed ? x * factor + 1 : stepApart(x, factor); // call
  data[place()] = x;
}

__device__ float (*stepper)(float, float) = stepApart;
template <bool Fixed>
__global__ void indirect_call(float* data, float factor) {
  float x = data[place()];
  const auto step = stepper;
  for (int i = 0; i < 16; ++i) x = Fixed ? x * factor + 1 : step(x, factor); // indirect_call
  data[place()] = x;
}

template <bool Fixed>
__global__ void atomic_contention(float* data, const float* table) {
  __shared__ float part[threads];
  part[threadIdx.x] = table[place()];
  for (int half = threads / 2; Fixed && half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (!Fixed || threadIdx.x == 0) atomicAdd(data, part[threadIdx.x]); // atomic_contention
}

template <bool Fixed>
void launchAll(const cudaDeviceProp& device, float* data, const float* table) {
  const int sms = device.multiProcessorCount;
  const int wave = sms * device.maxThreadsPerMultiProcessor / threads;
  doubles<Fixed><<<wave, threads>>>(data);
  uncoalesced<Fixed><<<wave, threads>>>(data, table);
  bank_conflicts<Fixed><<<wave, threads>>>(data);
  divergence<Fixed><<<wave, threads>>>(data);
  spills<Fixed><<<wave, threads>>>(data, 8);
  local_array<Fixed><<<wave, threads>>>(data, 9);
  constant_conflicts<Fixed><<<wave, threads>>>(data);
  low_occupancy<Fixed><<<16 * wave, 128, Fixed ? 0 : 48 << 10>>>(data, table);
  dependent_chain<Fixed><<<sms, 32>>>(data, 32);
  small_grid<Fixed><<<Fixed ? wave : 1, threads>>>(data, wave * threads);
  // Shared memory leaves room for few blocks, so that a wave is short of warps too.
  int resident = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, partial_wave<Fixed>, 32, 48 << 10);
  const int room = sms * resident;
  partial_wave<Fixed><<<Fixed ? room : room + 1, 32, 48 << 10>>>(data, 32 * room * (room + 1));
  slow_division<Fixed><<<wave, threads>>>(data, 4, 0.25f);
  slow_remainder<Fixed><<<wave, threads>>>(data, 1 << 20);
  slow_function<Fixed><<<wave, threads>>>(data);
  call<Fixed><<<wave, threads>>>(data, 0.5f);
  indirect_call<Fixed><<<wave, threads>>>(data, 0.5f);
  atomic_contention<Fixed><<<wave, threads>>>(data, table);
}

/// Copies `count` values to the device in `chunks`, and works on one in every `stride`.
void upload(float* data, int count, int chunks, int stride) {
  float* host = nullptr;
  cudaMallocHost(&host, count * sizeof(float));
  cudaStream_t streams[4];
  const int size = count / chunks;
  for (int at = 0; at < chunks; ++at) cudaStreamCreate(&streams[at]);
  for (int at = 0; at < chunks; ++at) {
    cudaMemcpyAsync(data + at * size, host + at * size, size * 4, cudaMemcpyDefault, streams[at]);
    small_grid<true><<<size / stride / threads, threads, 0, streams[at]>>>(data, size / stride);
  }
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  float *data = nullptr, *table = nullptr;
  cudaMalloc(&data, 64 << 20);
  cudaMalloc(&table, 64 << 20);
  if (mode == "kernels") {
    launchAll<false>(device, data, table);
    launchAll<true>(device, data, table);
  }
  if (mode == "serial" || mode == "overlapped") upload(data, 1 << 18, mode == "serial" ? 1 : 4, 4);
  for (int step = 0; step < 4 && mode == "shuttled"; ++step) upload(data, 1 << 18, 1, 64);
  for (int step = 0; step < 4 && mode == "resident"; ++step)
    small_grid<true><<<16, threads>>>(data, 1 << 12);
  // As many launches as the input asks for.
  if (int count = 0; mode == "many" && scanf("%d", &count) == 1)
    while (count-- > 0) low_occupancy<true><<<1, 32>>>(data, table);
  const cudaError_t status = cudaDeviceSynchronize();
  puts(cudaGetErrorName(status));
  return status != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
