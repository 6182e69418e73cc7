// The kernels of textbook.cu, line for line.

#define TILE 16
#define BLOCK 256

__kernel void saxpy(__global float* out, __global const float* x, __global const float* y, float a,
                    int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = a * x[i] + y[i];
}

__kernel void stencil(__global float* out, __global const float* in, int width, int height) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
    int i = y * width + x;
    out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
  }
}

__kernel void gemm_tiled(__global float* c, __global const float* a, __global const float* b,
                         int n) {
  __local float as[TILE][TILE];
  __local float bs[TILE][TILE];
  int tx = get_local_id(0), ty = get_local_id(1);
  int row = get_global_id(1);
  int col = get_global_id(0);
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    as[ty][tx] = a[row * n + t + tx];
    bs[ty][tx] = b[(t + ty) * n + col];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += as[ty][k] * bs[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + col] = sum;
}

__kernel void gemm_naive(__global float* c, __global const float* a, __global const float* b,
                         int n) {
  int col = get_global_id(0);
  int row = get_global_id(1);
  if (row < n && col < n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
  }
}

__kernel void reduction(__global float* out, __global const float* in, int n) {
  __local float partial[BLOCK];
  int t = get_local_id(0);
  int i = get_global_id(0);
  partial[t] = i < n ? in[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stride = get_local_size(0) / 2; stride > 0; stride >>= 1) {
    if (t < stride) partial[t] += partial[t + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) out[get_group_id(0)] = partial[0];
}

__kernel void scan(__global int* out, __global const int* in, int n) {
  __local int sums[BLOCK];
  int t = get_local_id(0);
  int i = get_global_id(0);
  sums[t] = i < n ? in[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int offset = 1; offset < get_local_size(0); offset *= 2) {
    int left = t >= offset ? sums[t - offset] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[t] += left;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < n) out[i] = sums[t];
}

__kernel void transpose(__global float* out, __global const float* in, int n) {
  __local float tile[32][33];
  int tx = get_local_id(0), ty = get_local_id(1);
  int left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  for (int j = 0; j < 32; j += 8) tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < 32; j += 8) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

__kernel void histogram(__global unsigned* bins, __global const unsigned char* data, int n) {
  __local unsigned counts[BLOCK];
  int t = get_local_id(0);
  counts[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&counts[data[i]], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[t], counts[t]);
}

__kernel void nbody(__global float4* acceleration, __global const float4* bodies, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float4 p = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float4 q = bodies[j];
    float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
    float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    float s = q.w * inverse * inverse * inverse;
    ax += dx * s;
    ay += dy * s;
    az += dz * s;
  }
  acceleration[i] = (float4)(ax, ay, az, 0);
}

__kernel void mandelbrot(__global int* out, int width, int height, int limit) {
  int px = get_global_id(0);
  int py = get_global_id(1);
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

__kernel void spmv(__global float* y, __global const int* starts, __global const int* columns,
                   __global const float* values, __global const float* x, int rows) {
  int row = get_global_id(0);
  if (row < rows) {
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
  }
}

float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
  float poly = 1.781477937f + k * (-1.821255978f + k * 1.330274429f);
  float tail =
      0.39894228f * exp(-0.5f * d * d) * k * (0.31938153f + k * (-0.356563782f + k * poly));
  return d > 0 ? 1.0f - tail : tail;
}

__kernel void black_scholes(__global float* call, __global const float* price,
                            __global const float* strike, __global const float* years, float rate,
                            float volatility, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float s = price[i], x = strike[i], t = years[i];
  float spread = volatility * sqrt(t);
  float d1 = (log(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread;
  call[i] = s * normal_cdf(d1) - x * exp(-rate * t) * normal_cdf(d1 - spread);
}
