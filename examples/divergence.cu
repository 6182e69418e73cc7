// Half the threads take each side of a branch. Which half matters. See docs/tour.md.
constexpr int blocks = 90, threads = 256;

template <int Run> // So many neighbouring threads take the same side.
__global__ void sides(float* out) {
  float x = threadIdx.x;
  if (threadIdx.x / Run % 2)
    for (int i = 0; i < 200; ++i) x = x * x + 1;
  else
    for (int i = 0; i < 200; ++i) x = x * 3 - x * x;
  out[blockIdx.x * threads + threadIdx.x] = x;
}

int main() {
  float* out = nullptr;
  cudaMalloc(&out, blocks * threads * sizeof(float));
  sides<1><<<blocks, threads>>>(out);
  sides<32><<<blocks, threads>>>(out);
  return cudaDeviceSynchronize();
}
