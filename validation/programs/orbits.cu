// One block integrates orbits in doubles: a long chain of square roots and divisions.
#include "program.h"

constexpr int bodies = 96;

__global__ void leapfrog(double* radii, int steps) {
  double x = 1 + threadIdx.x / 128.0, y = 0, vx = 0, vy = 0.9;
  for (int step = 0; step < steps; ++step) {
    const double squared = x * x + y * y, pull = -0.001 / (squared * sqrt(squared));
    vx += pull * x;
    vy += pull * y;
    x += 0.001 * vx;
    y += 0.001 * vy;
  }
  radii[threadIdx.x] = x * x + y * y;
}

int main() {
  double* radii = device_zeros<double>(bodies);
  leapfrog<<<1, bodies>>>(radii, 12000);
  print_sum("radii", download(radii, bodies));
}
