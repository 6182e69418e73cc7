// What a missing `f` costs, and what a board's FP64 rate is worth. See docs/tour.md.
constexpr int blocks = 420, threads = 128;

// Square roots by Newton's method.
__global__ void with_double_literal(float* roots) {
  const int i = blockIdx.x * threads + threadIdx.x;
  float x = i + 1;
  for (int step = 0; step < 24; ++step) {
    const float quotient = __fdividef(i + 1, x);
    x = 0.5 * x + 0.5 * quotient;
  }
  roots[i] = x;
}

__global__ void with_float_literal(float* roots) {
  const int i = blockIdx.x * threads + threadIdx.x;
  float x = i + 1;
  for (int step = 0; step < 24; ++step) {
    const float quotient = __fdividef(i + 1, x);
    x = 0.5f * x + 0.5f * quotient;
  }
  roots[i] = x;
}

__global__ void all_double(double* roots) {
  const int i = blockIdx.x * threads + threadIdx.x;
  double x = i + 1;
  for (int step = 0; step < 24; ++step) x = 0.5 * (x + (i + 1) / x);
  roots[i] = x;
}

int main() {
  double* roots = nullptr;
  cudaMalloc(&roots, blocks * threads * sizeof(double));
  with_double_literal<<<blocks, threads>>>(reinterpret_cast<float*>(roots));
  with_float_literal<<<blocks, threads>>>(reinterpret_cast<float*>(roots));
  all_double<<<blocks, threads>>>(roots);
  return cudaDeviceSynchronize();
}
