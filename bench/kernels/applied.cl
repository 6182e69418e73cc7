// The kernels of applied.cu, line for line.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define FFT_POINTS 512
#define WORD 100
#define NEIGHBOURS 32

typedef struct {
  double x, y, z, vx, vy, vz, mass;
} Particle;

__kernel void sobel(__global short* edges, __global const unsigned char* in, int width,
                    int height) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  int i = y * width + x, up = i - width, down = i + width;
  int gx = in[up + 1] + 2 * in[i + 1] + in[down + 1] - in[up - 1] - 2 * in[i - 1] - in[down - 1];
  int gy = in[down - 1] + 2 * in[down] + in[down + 1] - in[up - 1] - 2 * in[up] - in[up + 1];
  edges[i] = abs(gx) + abs(gy);
}

__kernel void lattice_boltzmann(__global float* out, __global const float* in, int width,
                                int height, float omega) {
  int x = get_global_id(0);
  int y = get_global_id(1);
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

__kernel void crc32(__global unsigned* sums, __global const unsigned char* packets,
                    __global const unsigned* table, int length, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  unsigned crc = ~0u;
  for (int j = 0; j < length; j++) crc = table[(crc ^ packets[i * length + j]) & 255] ^ crc >> 8;
  sums[i] = ~crc;
}

__kernel void edit_distance(__global int* distance, __global const char* a,
                            __global const char* b) {
  __local int diagonals[3][WORD + 1];
  int row = get_local_id(0) + 1;
  int start = get_group_id(0) * WORD;
  for (int d = 0; d <= 2 * WORD; d++) {
    int column = d - row, now = d % 3, last = (d + 2) % 3, before = (d + 1) % 3;
    if (row == 1) diagonals[now][0] = d;
    if (column == 0) diagonals[now][row] = row;
    if (column > 0 && column <= WORD) {
      int change = diagonals[before][row - 1] + (a[start + row - 1] != b[start + column - 1]);
      diagonals[now][row] = min(change, min(diagonals[last][row - 1], diagonals[last][row]) + 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row == WORD) distance[get_group_id(0)] = diagonals[2 * WORD % 3][WORD];
}

__kernel void rotate_image(__global uchar4* out, __global const uchar4* in, int width, int height,
                           int c, int s) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x >= width || y >= height) return;
  int u = c * (x - width / 2) - s * (y - height / 2) + 128 * width;
  int v = s * (x - width / 2) + c * (y - height / 2) + 128 * height;
  if (u < 0 || v < 0 || u >> 8 >= width - 1 || v >> 8 >= height) return;
  uchar4 p = in[(v >> 8) * width + (u >> 8)], q = in[(v >> 8) * width + (u >> 8) + 1];
  int t = u & 255;
  out[y * width + x] = (uchar4)(p.x + (t * (q.x - p.x) >> 8), p.y + (t * (q.y - p.y) >> 8),
                                p.z + (t * (q.z - p.z) >> 8), 255);
}

__kernel void orbit_particles(__global Particle* out, __global const Particle* in, double dt,
                              int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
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

__kernel void matrix_vector(__global float* y, __global const float* a, __global const float* x,
                            int rows, int columns) {
  int row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0;
  for (int j = 0; j < columns; j++) sum += a[row * columns + j] * x[j];
  y[row] = sum;
}

__kernel void fft(__global float2* out, __global const float2* in,
                  __global const float2* twiddles) {
  __local float2 points[2][FFT_POINTS];
  int t = get_local_id(0), start = get_group_id(0) * FFT_POINTS, from = 0;
  points[0][t] = in[start + t];
  points[0][t + FFT_POINTS / 2] = in[start + t + FFT_POINTS / 2];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int span = 1; span < FFT_POINTS; span *= 2) {
    int k = t & (span - 1);
    float2 a = points[from][t], b = points[from][t + FFT_POINTS / 2];
    float2 w = twiddles[k * (FFT_POINTS / 2 / span)];
    float2 c = (float2)(b.x * w.x - b.y * w.y, b.x * w.y + b.y * w.x);
    from = 1 - from;
    points[from][2 * t - k] = (float2)(a.x + c.x, a.y + c.y);
    points[from][2 * t - k + span] = (float2)(a.x - c.x, a.y - c.y);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[start + t] = points[from][t];
  out[start + t + FFT_POINTS / 2] = points[from][t + FFT_POINTS / 2];
}

__kernel void bfs_level(__global int* reached, __global const int* levels,
                        __global const int* starts, __global const int* targets, int level, int n) {
  int node = get_global_id(0);
  if (node >= n || levels[node] != level) return;
  for (int edge = starts[node]; edge < starts[node + 1]; edge++)
    if (levels[targets[edge]] > level) reached[targets[edge]] = 1;
}

__kernel void lennard_jones(__global float4* forces, __global const float4* atoms,
                            __global const int* neighbours, float cutoff, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 own = atoms[i], force = (float4)(0, 0, 0, 0);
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

__kernel void max_pool(__global float* out, __global const float* in, int height, int width,
                       int n) {
  int outHeight = (height - 1) / 2, outWidth = (width - 1) / 2;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    int x = i % outWidth, y = i / outWidth % outHeight, plane = i / outWidth / outHeight;
    float top = -1e30f;
    for (int dy = 0; dy < 3; dy++)
      for (int dx = 0; dx < 3; dx++)
        top = fmax(top, in[(plane * height + 2 * y + dy) * width + 2 * x + dx]);
    out[i] = top;
  }
}

__kernel void count_matches(__global int* count, __global const char* text,
                            __global const char* word, int length, int n) {
  for (int i = get_global_id(0); i + length <= n; i += get_global_size(0)) {
    int j = 0;
    while (j < length && text[i + j] == word[j]) j++;
    if (j == length) atomic_add(count, 1);
  }
}
