// Arithmetic whose results differ on compute capability 1.x.
#include <cmath>
#include <cstdio>

__global__ void compute(float* f, double* d) {
  f[0] = f[0] * 0.5f;
  f[1] = f[1] * f[1] - f[2];
  f[2] = fmaf(f[4], f[4], -f[2]);
  f[3] = sinf(f[3]);
  d[0] = d[0] + 1e-10;
  d[1] = exp(d[1]);
  d[2] = std::log(d[2]);
  d[3] = pow(d[3], 2.5);
  sincos(d[4], &d[4], &d[5]);
}

int main() {
  float f[] = {0x1p-126f, 1 + 0x5p-14f, 1, 1e6f, 1 + 0x5p-14f}, *deviceF;
  double d[] = {1, 3, 1000, 4, 100, 0}, *deviceD;
  cudaMalloc(&deviceF, sizeof f);
  cudaMalloc(&deviceD, sizeof d);
  cudaMemcpy(deviceF, f, sizeof f, cudaMemcpyHostToDevice);
  cudaMemcpy(deviceD, d, sizeof d, cudaMemcpyHostToDevice);
  compute<<<1, 1>>>(deviceF, deviceD);
  cudaMemcpy(f, deviceF, sizeof f, cudaMemcpyDeviceToHost);
  cudaMemcpy(d, deviceD, sizeof d, cudaMemcpyDeviceToHost);
  std::printf("denormal %a\nmultiply-add %a %a\ndouble %.10f\n", f[0], f[1], f[2], d[0]);
  std::printf("library %.4f %.3f %.4f %.3f %.4f %.4f\n", f[3], d[1], d[2], d[3], d[4], d[5]);
  return cudaGetLastError();
}
