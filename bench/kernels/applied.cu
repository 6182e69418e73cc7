// Twelve kernels as applications write them: structures, tables, wrapped and divided indices,
// neighbour lists and loops of uneven length. applied.cl has their twins, line for line.
#include "../case.h"

#include <cmath>

#define FFT_POINTS 512
#define WORD 100
#define NEIGHBOURS 32

typedef struct {
  double x, y, z, vx, vy, vz, mass;
} Particle;

__global__ void sobel(short* edges, const unsigned char* in, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  int i = y * width + x, up = i - width, down = i + width;
  int gx = in[up + 1] + 2 * in[i + 1] + in[down + 1] - in[up - 1] - 2 * in[i - 1] - in[down - 1];
  int gy = in[down - 1] + 2 * in[down] + in[down + 1] - in[up - 1] - 2 * in[up] - in[up + 1];
  edges[i] = abs(gx) + abs(gy);
}

__global__ void lattice_boltzmann(float* out, const float* in, int width, int height, float omega) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float f[9], density = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; q++) {
    int cx = q % 3 - 1, cy = q / 3 - 1;
    f[q] = in[(q * height + (y - cy + height) % height) * width + (x - cx + width) % width];
    density += f[q];
    ux += cx * f[q];
    uy += cy * f[q];
  }
  ux /= density;
  uy /= density;
  for (int q = 0; q < 9; q++) {
    int cx = q % 3 - 1, cy = q / 3 - 1;
    float weight = (cx ? 1.0f / 6 : 2.0f / 3) * (cy ? 1.0f / 6 : 2.0f / 3);
    float u = 3 * (cx * ux + cy * uy);
    float rest = weight * density * (1 + u + 0.5f * u * u - 1.5f * (ux * ux + uy * uy));
    out[(q * height + y) * width + x] = f[q] + omega * (rest - f[q]);
  }
}

__global__ void crc32(unsigned* sums, const unsigned char* packets, const unsigned* table,
                      int length, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned crc = ~0u;
  for (int j = 0; j < length; j++) crc = table[(crc ^ packets[i * length + j]) & 255] ^ crc >> 8;
  sums[i] = ~crc;
}

__global__ void edit_distance(int* distance, const char* a, const char* b) {
  __shared__ int diagonals[3][WORD + 1];
  int row = threadIdx.x + 1;
  int start = blockIdx.x * WORD;
  for (int d = 0; d <= 2 * WORD; d++) {
    int column = d - row, now = d % 3, last = (d + 2) % 3, before = (d + 1) % 3;
    if (row == 1) diagonals[now][0] = d;
    if (column == 0) diagonals[now][row] = row;
    if (column > 0 && column <= WORD) {
      int change = diagonals[before][row - 1] + (a[start + row - 1] != b[start + column - 1]);
      diagonals[now][row] = min(change, min(diagonals[last][row - 1], diagonals[last][row]) + 1);
    }
    __syncthreads();
  }
  if (row == WORD) distance[blockIdx.x] = diagonals[2 * WORD % 3][WORD];
}

__global__ void rotate_image(uchar4* out, const uchar4* in, int width, int height, int c, int s) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int u = c * (x - width / 2) - s * (y - height / 2) + 128 * width;
  int v = s * (x - width / 2) + c * (y - height / 2) + 128 * height;
  if (u < 0 || v < 0 || u >> 8 >= width - 1 || v >> 8 >= height) return;
  uchar4 p = in[(v >> 8) * width + (u >> 8)], q = in[(v >> 8) * width + (u >> 8) + 1];
  int t = u & 255;
  out[y * width + x] = make_uchar4(p.x + (t * (q.x - p.x) >> 8), p.y + (t * (q.y - p.y) >> 8),
                                   p.z + (t * (q.z - p.z) >> 8), 255);
}

__global__ void orbit_particles(Particle* out, const Particle* in, double dt, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    Particle p = in[i];
    double r2 = p.x * p.x + p.y * p.y + p.z * p.z + 0.01;
    double pull = dt * p.mass / (r2 * sqrt(r2));
    p.vx -= pull * p.x;
    p.vy -= pull * p.y;
    p.vz -= pull * p.z;
    p.x += dt * p.vx;
    p.y += dt * p.vy;
    p.z += dt * p.vz;
    out[i] = p;
  }
}

__global__ void matrix_vector(float* y, const float* a, const float* x, int rows, int columns) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int j = 0; j < columns; j++) sum += a[row * columns + j] * x[j];
  y[row] = sum;
}

__global__ void fft(float2* out, const float2* in, const float2* twiddles) {
  __shared__ float2 points[2][FFT_POINTS];
  int t = threadIdx.x, start = blockIdx.x * FFT_POINTS, from = 0;
  points[0][t] = in[start + t];
  points[0][t + FFT_POINTS / 2] = in[start + t + FFT_POINTS / 2];
  __syncthreads();
  for (int span = 1; span < FFT_POINTS; span *= 2) {
    int k = t & (span - 1);
    float2 a = points[from][t], b = points[from][t + FFT_POINTS / 2];
    float2 w = twiddles[k * (FFT_POINTS / 2 / span)];
    float2 c = make_float2(b.x * w.x - b.y * w.y, b.x * w.y + b.y * w.x);
    from = 1 - from;
    points[from][2 * t - k] = make_float2(a.x + c.x, a.y + c.y);
    points[from][2 * t - k + span] = make_float2(a.x - c.x, a.y - c.y);
    __syncthreads();
  }
  out[start + t] = points[from][t];
  out[start + t + FFT_POINTS / 2] = points[from][t + FFT_POINTS / 2];
}

__global__ void bfs_level(int* reached, const int* levels, const int* starts, const int* targets,
                          int level, int n) {
  int node = blockIdx.x * blockDim.x + threadIdx.x;
  if (node >= n || levels[node] != level) return;
  for (int edge = starts[node]; edge < starts[node + 1]; edge++)
    if (levels[targets[edge]] > level) reached[targets[edge]] = 1;
}

__global__ void lennard_jones(float4* forces, const float4* atoms, const int* neighbours,
                              float cutoff, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 own = atoms[i], force = make_float4(0, 0, 0, 0);
  for (int j = 0; j < NEIGHBOURS; j++) {
    float4 other = atoms[neighbours[j * n + i]];
    float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
    float r2 = dx * dx + dy * dy + dz * dz + 1;
    if (r2 < cutoff) {
      float inverse = 1 / r2, sixth = inverse * inverse * inverse;
      float size = (cutoff - r2) * inverse * sixth * (2 * sixth - 1);
      force.x += size * dx;
      force.y += size * dy;
      force.z += size * dz;
    }
  }
  forces[i] = force;
}

__global__ void max_pool(float* out, const float* in, int height, int width, int n) {
  int outHeight = (height - 1) / 2, outWidth = (width - 1) / 2;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    int x = i % outWidth, y = i / outWidth % outHeight, plane = i / outWidth / outHeight;
    float top = -1e30f;
    for (int dy = 0; dy < 3; dy++)
      for (int dx = 0; dx < 3; dx++)
        top = fmaxf(top, in[(plane * height + 2 * y + dy) * width + 2 * x + dx]);
    out[i] = top;
  }
}

__global__ void count_matches(int* count, const char* text, const char* word, int length, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i + length <= n;
       i += blockDim.x * gridDim.x) {
    int j = 0;
    while (j < length && text[i + j] == word[j]) j++;
    if (j == length) atomicAdd(count, 1);
  }
}

namespace heddle::bench {
namespace {

uint32_t crcOfByte(uint32_t byte) {
  for (int bit = 0; bit < 8; ++bit) byte = byte >> 1 ^ (byte & 1 ? 0xedb88320 : 0);
  return byte;
}

float2 twiddle(uint32_t k) {
  const double angle = -2 * M_PI * k / FFT_POINTS;
  return make_float2(std::cos(angle), std::sin(angle));
}

Launch graphLevel() {
  const int n = 1000003, level = 2;
  std::vector<int> starts{0};
  for (int node = 0; node < n; ++node) starts.push_back(starts.back() + randomBits(1, node) % 13);
  return launch(bfs_level, blocksFor(n, 512), 512,
                {output<int>(n), randomIntegers(2, n, 6),
                 input(starts.size(), [&](uint32_t i) { return starts[i]; }),
                 randomIntegers(3, starts.back(), n), value(level), value(n)});
}

} // namespace

std::vector<Case> appliedCases() {
  return {
      {"sobel",
       [] {
         const int width = 4000, height = 3001;
         return launch(sobel, dim3(blocksFor(width, 8), blocksFor(height, 8)), dim3(8, 8),
                       {output<short>(width * height),
                        randomIntegers<uint8_t>(1, width * height, 256), value(width),
                        value(height)});
       }},
      {"lattice_boltzmann",
       [] {
         const int width = 1000, height = 701, n = 9 * width * height;
         return launch(
             lattice_boltzmann, dim3(blocksFor(width, 64), blocksFor(height, 2)), dim3(64, 2),
             {output<float>(n), randomReals(1, n, 1, 2), value(width), value(height), value(1.2f)});
       }},
      {"crc32",
       [] {
         const int n = 50001, length = 188;
         return launch(crc32, blocksFor(n, 160), 160,
                       {output<unsigned>(n), randomIntegers<uint8_t>(1, n * length, 256),
                        input(256, crcOfByte), value(length), value(n)});
       }},
      {"edit_distance",
       [] {
         const int pairs = 500;
         return launch(edit_distance, pairs, WORD,
                       {output<int>(pairs), randomIntegers<char>(1, pairs * WORD, 4),
                        randomIntegers<char>(2, pairs * WORD, 4)});
       }},
      {"rotate_image",
       [] {
         const int width = 2500, height = 1501;
         return launch(
             rotate_image, dim3(blocksFor(width, 24), blocksFor(height, 10)), dim3(24, 10),
             {output<uchar4>(width * height), randomIntegers<uint8_t>(1, 4 * width * height, 256),
              value(width), value(height), value(241), value(88)});
       }},
      {"orbit_particles",
       [] {
         const int n = 700001;
         return launch(
             orbit_particles, 264, 384,
             {output<double>(7 * n), randomReals<double>(1, 7 * n), value(0.01), value(n)});
       }},
      {"matrix_vector",
       [] {
         const int rows = 5001, columns = 1499;
         return launch(matrix_vector, blocksFor(rows, 96), 96,
                       {output<float>(rows), randomReals(1, rows * columns),
                        randomReals(2, columns), value(rows), value(columns)});
       }},
      {"fft",
       [] {
         const int batch = 2000, n = 2 * batch * FFT_POINTS;
         return launch(fft, batch, FFT_POINTS / 2,
                       {output<float>(n), randomReals(1, n), input(FFT_POINTS / 2, twiddle)});
       }},
      {"bfs_level", graphLevel},
      {"lennard_jones",
       [] {
         const int n = 100003;
         const auto near = [=](uint32_t i) { return int((i + randomBits(2, i) % 2000) % n); };
         return launch(lennard_jones, blocksFor(n, 128), 128,
                       {output<float>(4 * n), randomReals(1, 4 * n), input(NEIGHBOURS * n, near),
                        value(3.0f), value(n)});
       }},
      {"max_pool",
       [] {
         const int planes = 3000, side = 55, n = planes * 27 * 27;
         return launch(max_pool, 512, 1024,
                       {output<float>(n), randomReals(1, planes * side * side), value(side),
                        value(side), value(n)});
       }},
      {"count_matches",
       [] {
         const int n = 10000019, length = 6;
         return launch(count_matches, 1000, 224,
                       {output<int>(1), randomIntegers<char>(1, n, 4),
                        randomIntegers<char>(2, length, 4), value(length), value(n)});
       }},
  };
}

} // namespace heddle::bench
