// Twelve more kernels, with what the textbook set lacks: other block shapes, grid-stride loops,
// ragged sizes, vector types, doubles and bytes. varied.cl has their twins, line for line.
#include "../case.h"

#define RADIUS 7
#define CLUSTERS 24
#define FEATURES 6

__global__ void lerp_float4(float4* out, const float4* a, const float4* b, float t, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    float4 p = a[i], q = b[i];
    out[i] = make_float4(p.x + t * (q.x - p.x), p.y + t * (q.y - p.y), p.z + t * (q.z - p.z),
                         p.w + t * (q.w - p.w));
  }
}

__global__ void dot_double(double* out, const double* a, const double* b, int n) {
  __shared__ double partial[128];
  int t = threadIdx.x;
  double sum = 0;
  for (int i = blockIdx.x * blockDim.x + t; i < n; i += blockDim.x * gridDim.x) sum += a[i] * b[i];
  partial[t] = sum;
  __syncthreads();
  for (int stride = 64; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = partial[0];
}

__global__ void rgb_to_grey(unsigned char* grey, const unsigned char* rgb, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) {
    int i = y * width + x;
    grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
  }
}

__global__ void box_blur(unsigned char* out, const unsigned char* in, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int sum = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      sum += in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
  out[y * width + x] = sum / 9;
}

__global__ void heat_3d(double* out, const double* in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  int i = (z * n + y) * n + x;
  double around = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n];
  out[i] = in[i] + 0.1 * (around - 6 * in[i]);
}

__global__ void convolution(float* out, const float* in, const float* weights, int n) {
  __shared__ float window[192 + 2 * RADIUS];
  int t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  window[t + RADIUS] = i < n ? in[i] : 0;
  if (t < RADIUS) {
    window[t] = i >= RADIUS ? in[i - RADIUS] : 0;
    window[t + RADIUS + 192] = i + 192 < n ? in[i + 192] : 0;
  }
  __syncthreads();
  float sum = 0;
  for (int k = 0; k <= 2 * RADIUS; k++) sum += weights[k] * window[t + k];
  if (i < n) out[i] = sum;
}

__global__ void gemm_ragged(double* c, const double* a, const double* b, int m, int n, int depth) {
  __shared__ double as[32][32];
  __shared__ double bs[32][32];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * 32 + ty;
  int col = blockIdx.x * 32 + tx;
  double sum = 0;
  for (int t = 0; t < depth; t += 32) {
    as[ty][tx] = row < m && t + tx < depth ? a[row * depth + t + tx] : 0;
    bs[ty][tx] = col < n && t + ty < depth ? b[(t + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < 32; k++) sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum;
}

__global__ void softmax(float* out, const float* in, int columns) {
  __shared__ float partial[64];
  int t = threadIdx.x;
  int start = blockIdx.x * columns;
  float top = -1e30f;
  for (int j = t; j < columns; j += blockDim.x) top = fmaxf(top, in[start + j]);
  partial[t] = top;
  __syncthreads();
  for (int stride = 32; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] = fmaxf(partial[t], partial[t + stride]);
    __syncthreads();
  }
  top = partial[0];
  __syncthreads();
  float sum = 0;
  for (int j = t; j < columns; j += blockDim.x) sum += expf(in[start + j] - top);
  partial[t] = sum;
  __syncthreads();
  for (int stride = 32; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  sum = partial[0];
  for (int j = t; j < columns; j += blockDim.x) out[start + j] = expf(in[start + j] - top) / sum;
}

__global__ void kmeans(int* nearest, const int* points, const int* centres, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int best = 0, least = 0x7fffffff;
  for (int c = 0; c < CLUSTERS; c++) {
    int distance = 0;
    for (int f = 0; f < FEATURES; f++) {
      int d = points[i * FEATURES + f] - centres[c * FEATURES + f];
      distance += d * d;
    }
    if (distance < least) {
      least = distance;
      best = c;
    }
  }
  nearest[i] = best;
}

__global__ void bitonic_sort(unsigned* out, const unsigned* in) {
  __shared__ unsigned keys[512];
  int t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  keys[t] = in[i];
  __syncthreads();
  for (int size = 2; size <= 512; size *= 2)
    for (int stride = size / 2; stride > 0; stride /= 2) {
      int partner = t ^ stride;
      if (partner > t) {
        unsigned low = keys[t], high = keys[partner];
        if ((low > high) == ((t & size) == 0)) {
          keys[t] = high;
          keys[partner] = low;
        }
      }
      __syncthreads();
    }
  out[i] = keys[t];
}

__global__ void binary_search(int* places, const int* sorted, int size, const int* keys, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int key = keys[i], low = 0, high = size;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  places[i] = low;
}

__global__ void monte_carlo(int* hits, int samples) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long state = (i + 1) * 0x9e3779b97f4a7c15ul;
  int inside = 0;
  for (int s = 0; s < samples; s++) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    float x = (unsigned)(state >> 53) / 2048.0f, y = ((unsigned)(state >> 42) & 2047) / 2048.0f;
    if (x * x + y * y < 1.0f) inside++;
  }
  hits[i] = inside;
}

namespace heddle::bench {
namespace {

Launch imageFilter(decltype(box_blur)* kernel, dim3 block, int channels, int width, int height) {
  return launch(kernel, dim3(blocksFor(width, block.x), blocksFor(height, block.y)), block,
                {output<uint8_t>(width * height),
                 randomIntegers<uint8_t>(1, channels * width * height, 256), value(width),
                 value(height)});
}

} // namespace

std::vector<Case> variedCases() {
  return {
      {"lerp_float4",
       [] {
         const int n = 3000017;
         return launch(lerp_float4, 1056, 512,
                       {output<float>(4 * n), randomReals(1, 4 * n), randomReals(2, 4 * n),
                        value(0.3f), value(n)});
       }},
      {"dot_double",
       [] {
         const int n = 5000011, blocks = 1000;
         return launch(dot_double, blocks, 128,
                       {output<double>(blocks), randomReals<double>(1, n),
                        randomReals<double>(2, n), value(n)});
       }},
      {"rgb_to_grey", [] { return imageFilter(rgb_to_grey, dim3(32, 4), 3, 4001, 3000); }},
      {"box_blur", [] { return imageFilter(box_blur, dim3(8, 8), 1, 1999, 1500); }},
      {"heat_3d",
       [] {
         const int n = 190;
         return launch(heat_3d, dim3(blocksFor(n, 8), blocksFor(n, 8), blocksFor(n, 4)),
                       dim3(8, 8, 4),
                       {output<double>(n * n * n), randomReals<double>(1, n * n * n), value(n)});
       }},
      {"convolution",
       [] {
         const int n = 8000009;
         return launch(
             convolution, blocksFor(n, 192), 192,
             {output<float>(n), randomReals(1, n), randomReals(2, 2 * RADIUS + 1), value(n)});
       }},
      {"gemm_ragged",
       [] {
         const int m = 501, n = 470, depth = 555;
         return launch(gemm_ragged, dim3(blocksFor(n, 32), blocksFor(m, 32)), dim3(32, 32),
                       {output<double>(m * n), randomReals<double>(1, m * depth),
                        randomReals<double>(2, depth * n), value(m), value(n), value(depth)});
       }},
      {"softmax",
       [] {
         const int rows = 3000, columns = 1000;
         return launch(softmax, rows, 64,
                       {output<float>(rows * columns), randomReals(1, rows * columns, -4, 4),
                        value(columns)});
       }},
      {"kmeans",
       [] {
         const int n = 1000003;
         return launch(kmeans, blocksFor(n, 100), 100,
                       {output<int>(n), randomIntegers(1, n * FEATURES, 1000),
                        randomIntegers(2, CLUSTERS * FEATURES, 1000), value(n)});
       }},
      {"bitonic_sort",
       [] {
         const int n = 512 * 600;
         return launch(bitonic_sort, n / 512, 512,
                       {output<unsigned>(n), randomIntegers<unsigned>(1, n, ~0u)});
       }},
      {"binary_search",
       [] {
         const int size = 100003, n = 500009;
         return launch(binary_search, blocksFor(n, 96), 96,
                       {output<int>(n),
                        input(size, [](uint32_t i) { return 7 * i + randomBits(1, i) % 7; }),
                        value(size), randomIntegers(2, n, 7 * size), value(n)});
       }},
      {"monte_carlo",
       [] {
         const int n = 1 << 15;
         return launch(monte_carlo, n / 32, 32, {output<int>(n), value(1500)});
       }},
  };
}

} // namespace heddle::bench
