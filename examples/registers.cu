// 36 values live in registers, until the kernel is allowed only 24. See docs/tour.md.
constexpr int blocks = 60, threads = 256, values = 36;

template <int Registers>
__global__ void __maxnreg__(Registers) mix(float* out, int rounds) {
  float kept[values];
  for (int k = 0; k < values; ++k) kept[k] = threadIdx.x + k;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round)
    for (int k = 0; k < values; ++k) kept[k] += 0.5f * kept[(k + 7) % values];
  float sum = 0;
  for (float value : kept) sum += value;
  out[blockIdx.x * threads + threadIdx.x] = sum;
}

int main() {
  float* out = nullptr;
  cudaMalloc(&out, blocks * threads * sizeof(float));
  mix<24><<<blocks, threads>>>(out, 16);
  mix<48><<<blocks, threads>>>(out, 16);
  return cudaDeviceSynchronize();
}
