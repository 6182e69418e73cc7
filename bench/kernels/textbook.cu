// Twelve classic kernels, as textbooks write them. textbook.cl has their twins, line for line.
#include "../case.h"

#define TILE 16
#define BLOCK 256

__global__ void saxpy(float* out, const float* x, const float* y, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}

__global__ void stencil(float* out, const float* in, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
    int i = y * width + x;
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
  }
}

__global__ void gemm_tiled(float* c, const float* a, const float* b, int n) {
  __shared__ float as[TILE][TILE];
  __shared__ float bs[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty;
  int col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    as[ty][tx] = a[row * n + t + tx];
    bs[ty][tx] = b[(t + ty) * n + col];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

__global__ void gemm_naive(float* c, const float* a, const float* b, int n) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && col < n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
  }
}

__global__ void reduction(float* out, const float* in, int n) {
  __shared__ float partial[BLOCK];
  int t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int stride = blockDim.x / 2; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = partial[0];
}

__global__ void scan(int* out, const int* in, int n) {
  __shared__ int sums[BLOCK];
  int t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  sums[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int offset = 1; offset < blockDim.x; offset *= 2) {
    int left = t >= offset ? sums[t - offset] : 0;
    __syncthreads();
    sums[t] += left;
    __syncthreads();
  }
  if (i < n) out[i] = sums[t];
}

__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[32][33];
  int tx = threadIdx.x, ty = threadIdx.y;
  int left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int j = 0; j < 32; j += 8) tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
  __syncthreads();
  for (int j = 0; j < 32; j += 8) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

__global__ void histogram(unsigned* bins, const unsigned char* data, int n) {
  __shared__ unsigned counts[BLOCK];
  int t = threadIdx.x;
  counts[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + t; i < n; i += blockDim.x * gridDim.x)
    atomicAdd(&counts[data[i]], 1);
  __syncthreads();
  atomicAdd(&bins[t], counts[t]);
}

__global__ void nbody(float4* acceleration, const float4* bodies, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 p = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float4 q = bodies[j];
    float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float s = q.w * inverse * inverse * inverse;
    ax += dx * s;
    ay += dy * s;
    az += dz * s;
  }
  acceleration[i] = make_float4(ax, ay, az, 0);
}

__global__ void mandelbrot(int* out, int width, int height, int limit) {
  int px = blockIdx.x * blockDim.x + threadIdx.x;
  int py = blockIdx.y * blockDim.y + threadIdx.y;
  if (px >= width || py >= height) return;
  float cx = -2.0f + 3.0f * px / width, cy = -1.5f + 3.0f * py / height;
  float x = 0, y = 0;
  int steps = 0;
  while (steps < limit && x * x + y * y <= 4.0f) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
    steps++;
  }
  out[py * width + px] = steps;
}

__global__ void spmv(float* y, const int* starts, const int* columns, const float* values,
                     const float* x, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
  }
}

__device__ float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float poly = 1.781477937f + k * (-1.821255978f + k * 1.330274429f);
  float tail =
      0.39894228f * expf(-0.5f * d * d) * k * (0.31938153f + k * (-0.356563782f + k * poly));
  return d > 0 ? 1.0f - tail : tail;
}

__global__ void black_scholes(float* call, const float* price, const float* strike,
                              const float* years, float rate, float volatility, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float s = price[i], x = strike[i], t = years[i];
  float spread = volatility * sqrtf(t);
  float d1 = (logf(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread;
  call[i] = s * normal_cdf(d1) - x * expf(-rate * t) * normal_cdf(d1 - spread);
}

namespace heddle::bench {
namespace {

Launch matrixProduct(decltype(gemm_naive)* kernel, int n) {
  return launch(kernel, dim3(n / TILE, n / TILE), dim3(TILE, TILE),
                {output<float>(n * n), randomReals(1, n * n), randomReals(2, n * n), value(n)});
}

/// Rows of 1 to 31 entries, within a band.
Launch sparseProduct() {
  const int rows = 1 << 18, band = 4096;
  std::vector<int> starts{0}, columns;
  for (int row = 0; row < rows; ++row) {
    for (int count = 1 + randomBits(1, row) % 31; count > 0; --count)
      columns.push_back((row + randomBits(2, columns.size()) % band) % rows);
    starts.push_back(columns.size());
  }
  return launch(spmv, rows / BLOCK, BLOCK,
                {output<float>(rows), input(starts.size(), [&](uint32_t i) { return starts[i]; }),
                 input(columns.size(), [&](uint32_t i) { return columns[i]; }),
                 randomReals(3, columns.size()), randomReals(4, rows), value(rows)});
}

} // namespace

std::vector<Case> textbookCases() {
  return {
      {"saxpy",
       [] {
         const int n = 1 << 24;
         return launch(
             saxpy, n / BLOCK, BLOCK,
             {output<float>(n), randomReals(1, n), randomReals(2, n), value(1.5f), value(n)});
       }},
      {"stencil",
       [] {
         const int n = 4096;
         return launch(stencil, dim3(n / 16, n / 16), dim3(16, 16),
                       {output<float>(n * n), randomReals(1, n * n), value(n), value(n)});
       }},
      {"gemm_tiled", [] { return matrixProduct(gemm_tiled, 640); }},
      {"gemm_naive", [] { return matrixProduct(gemm_naive, 640); }},
      {"reduction",
       [] {
         const int n = 1 << 23;
         return launch(reduction, n / BLOCK, BLOCK,
                       {output<float>(n / BLOCK), randomReals(1, n), value(n)});
       }},
      {"scan",
       [] {
         const int n = 1 << 22;
         return launch(scan, n / BLOCK, BLOCK,
                       {output<int>(n), randomIntegers(1, n, 100), value(n)});
       }},
      {"transpose",
       [] {
         const int n = 3200;
         return launch(transpose, dim3(n / 32, n / 32), dim3(32, 8),
                       {output<float>(n * n), randomReals(1, n * n), value(n)});
       }},
      {"histogram",
       [] {
         const int n = 1 << 22;
         return launch(histogram, 256, BLOCK,
                       {output<unsigned>(BLOCK), randomIntegers<uint8_t>(1, n, 256), value(n)});
       }},
      {"nbody",
       [] {
         const int n = 6144;
         return launch(nbody, n / BLOCK, BLOCK,
                       {output<float>(4 * n), randomReals(1, 4 * n, 0, 1), value(n)});
       }},
      {"mandelbrot",
       [] {
         const int n = 1024;
         return launch(mandelbrot, dim3(n / 16, n / 16), dim3(16, 16),
                       {output<int>(n * n, 0.005), value(n), value(n), value(256)});
       }},
      {"spmv", sparseProduct},
      {"black_scholes",
       [] {
         const int n = 1 << 22;
         return launch(black_scholes, n / 128, 128,
                       {output<float>(n), randomReals(1, n, 5, 30), randomReals(2, n, 1, 100),
                        randomReals(3, n, 0.25, 10), value(0.02f), value(0.3f), value(n)});
       }},
  };
}

} // namespace heddle::bench
