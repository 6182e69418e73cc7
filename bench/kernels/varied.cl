// The kernels of varied.cu, line for line.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define RADIUS 7
#define CLUSTERS 24
#define FEATURES 6

__kernel void lerp_float4(__global float4* out, __global const float4* a, __global const float4* b,
                          float t, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
    float4 p = a[i], q = b[i];
    out[i] = (float4)(p.x + t * (q.x - p.x), p.y + t * (q.y - p.y), p.z + t * (q.z - p.z),
                      p.w + t * (q.w - p.w));
  }
}

__kernel void dot_double(__global double* out, __global const double* a, __global const double* b,
                         int n) {
  __local double partial[128];
  int t = get_local_id(0);
  double sum = 0;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 64; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] += partial[t + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) out[get_group_id(0)] = partial[0];
}

__kernel void rgb_to_grey(__global unsigned char* grey, __global const unsigned char* rgb,
                          int width, int height) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x < width && y < height) {
    int i = y * width + x;
    grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
  }
}

__kernel void box_blur(__global unsigned char* out, __global const unsigned char* in, int width,
                       int height) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x >= width || y >= height) return;
  int sum = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      sum += in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
  out[y * width + x] = sum / 9;
}

__kernel void heat_3d(__global double* out, __global const double* in, int n) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  int z = get_global_id(2);
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  int i = (z * n + y) * n + x;
  double around = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n];
  out[i] = in[i] + 0.1 * (around - 6 * in[i]);
}

__kernel void convolution(__global float* out, __global const float* in,
                          __global const float* weights, int n) {
  __local float window[192 + 2 * RADIUS];
  int t = get_local_id(0);
  int i = get_global_id(0);
  window[t + RADIUS] = i < n ? in[i] : 0;
  if (t < RADIUS) {
    window[t] = i >= RADIUS ? in[i - RADIUS] : 0;
    window[t + RADIUS + 192] = i + 192 < n ? in[i + 192] : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int k = 0; k <= 2 * RADIUS; k++) sum += weights[k] * window[t + k];
  if (i < n) out[i] = sum;
}

__kernel void gemm_ragged(__global double* c, __global const double* a, __global const double* b,
                          int m, int n, int depth) {
  __local double as[32][32];
  __local double bs[32][32];
  int tx = get_local_id(0), ty = get_local_id(1);
  int row = get_global_id(1);
  int col = get_global_id(0);
  double sum = 0;
  for (int t = 0; t < depth; t += 32) {
    as[ty][tx] = row < m && t + tx < depth ? a[row * depth + t + tx] : 0;
    bs[ty][tx] = col < n && t + ty < depth ? b[(t + ty) * n + col] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 32; k++) sum += as[ty][k] * bs[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row < m && col < n) c[row * n + col] = sum;
}

__kernel void softmax(__global float* out, __global const float* in, int columns) {
  __local float partial[64];
  int t = get_local_id(0);
  int start = get_group_id(0) * columns;
  float top = -1e30f;
  for (int j = t; j < columns; j += get_local_size(0)) top = fmax(top, in[start + j]);
  partial[t] = top;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 32; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] = fmax(partial[t], partial[t + stride]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  top = partial[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int j = t; j < columns; j += get_local_size(0)) sum += exp(in[start + j] - top);
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = 32; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] += partial[t + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  sum = partial[0];
  for (int j = t; j < columns; j += get_local_size(0))
    out[start + j] = exp(in[start + j] - top) / sum;
}

__kernel void kmeans(__global int* nearest, __global const int* points, __global const int* centres,
                     int n) {
  int i = get_global_id(0);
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

__kernel void bitonic_sort(__global unsigned* out, __global const unsigned* in) {
  __local unsigned keys[512];
  int t = get_local_id(0);
  int i = get_global_id(0);
  keys[t] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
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
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  out[i] = keys[t];
}

__kernel void binary_search(__global int* places, __global const int* sorted, int size,
                            __global const int* keys, int n) {
  int i = get_global_id(0);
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

__kernel void monte_carlo(__global int* hits, int samples) {
  int i = get_global_id(0);
  ulong state = (i + 1) * 0x9e3779b97f4a7c15ul;
  int inside = 0;
  for (int s = 0; s < samples; s++) {
    state = state * 6364136223846793005ul + 1442695040888963407ul;
    float x = (unsigned)(state >> 53) / 2048.0f, y = ((unsigned)(state >> 42) & 2047) / 2048.0f;
    if (x * x + y * y < 1.0f) inside++;
  }
  hits[i] = inside;
}
