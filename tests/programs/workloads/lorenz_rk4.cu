// nvcc: -O3 -lineinfo
// FP64 arithmetic: an ensemble of Lorenz systems integrated with fourth-order Runge-Kutta.
#include "workload.h"

constexpr int N = 96 * 1024, STEPS = 64;

__device__ double3 slope(double3 p) {
  return {__dmul_rn(10.0, __dsub_rn(p.y, p.x)), fma(p.x, __dsub_rn(28.0, p.z), -p.y),
          fma(p.x, p.y, __dmul_rn(-8.0 / 3.0, p.z))};
}

__device__ double3 advance(double3 p, double h, double3 k) {
  return {fma(h, k.x, p.x), fma(h, k.y, p.y), fma(h, k.z, p.z)};
}

__global__ void lorenz_rk4(double *state, double h, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double3 p = {state[i], state[N + i], state[2 * N + i]};
  double half = h / 2, third = h / 3, sixth = h / 6;
  for (int step = 0; step < steps; step++) {
    double3 k1 = slope(p);
    double3 k2 = slope(advance(p, half, k1));
    double3 k3 = slope(advance(p, half, k2));
    double3 k4 = slope(advance(p, h, k3));
    p = advance(advance(p, sixth, k1), third, k2);
    p = advance(advance(p, third, k3), sixth, k4);
  }
  state[i] = p.x;
  state[N + i] = p.y;
  state[2 * N + i] = p.z;
}

int main() {
  double *state = device_array<double>(3 * N, [](uint32_t i) { return 16 * rand_signed(1, i); });
  lorenz_rk4<<<N / 128, 128>>>(state, 0.005, STEPS);
  print_digest("state", download(state, 3 * N));
}
