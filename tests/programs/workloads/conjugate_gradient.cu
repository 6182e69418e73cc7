// nvcc: -O3 -lineinfo
// Multi-kernel application: two conjugate-gradient iterations on a 2D Poisson problem.
#include "workload.h"

constexpr int WIDTH = 2048, HEIGHT = 1280, N = WIDTH * HEIGHT, ITERATIONS = 2;
constexpr int BLOCKS = 1024, THREADS = 256;

__device__ void add_block_sum(double *total, float value) {
  __shared__ float partial[THREADS / 32];
  for (int d = 16; d > 0; d /= 2) value += __shfl_down_sync(~0u, value, d);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int w = 1; w < THREADS / 32; w++) value += partial[w];
  atomicAdd(total, (double)value);
}

// q = A p; pq = p . q
__global__ void apply_laplacian(float *q, double *pq, const float *p) {
  float dot = 0;
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < N; i += BLOCKS * THREADS) {
    int x = i % WIDTH, y = i / WIDTH;
    float value = 4 * p[i];
    if (x > 0) value -= p[i - 1];
    if (x < WIDTH - 1) value -= p[i + 1];
    if (y > 0) value -= p[i - WIDTH];
    if (y < HEIGHT - 1) value -= p[i + WIDTH];
    dot += p[i] * value;
    q[i] = value;
  }
  add_block_sum(pq, dot);
}

// rr[0] is the squared residual before the step; rr[1] receives the one after it.
__global__ void step_solution(float *x, float *r, double *rr, const float *p, const float *q,
                              const double *pq) {
  float alpha = rr[0] / *pq, dot = 0;
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < N; i += BLOCKS * THREADS) {
    x[i] += alpha * p[i];
    r[i] -= alpha * q[i];
    dot += r[i] * r[i];
  }
  add_block_sum(rr + 1, dot);
}

__global__ void next_direction(float *p, const float *r, const double *rr) {
  float beta = rr[1] / rr[0];
  for (int i = blockIdx.x * THREADS + threadIdx.x; i < N; i += BLOCKS * THREADS)
    p[i] = r[i] + beta * p[i];
}

int main() {
  std::vector<float> b(N);
  std::vector<double> residuals(ITERATIONS + 1);
  for (int i = 0; i < N; i++) {
    b[i] = rand_signed(1, i);
    residuals[0] += double(b[i]) * b[i];
  }
  float *r = upload(b), *p = upload(b), *x = device_zeros<float>(N), *q = device_zeros<float>(N);
  double *rr = upload(residuals), *pq = device_zeros<double>(ITERATIONS);
  for (int k = 0; k < ITERATIONS; k++) {
    apply_laplacian<<<BLOCKS, THREADS>>>(q, pq + k, p);
    step_solution<<<BLOCKS, THREADS>>>(x, r, rr + k, p, q, pq + k);
    next_direction<<<BLOCKS, THREADS>>>(p, r, rr + k);
  }
  print_sum("x", download(x, N));
  print_sum("direction", download(p, N));
}
