// nvcc: -O3 -lineinfo
// Heavy divergence: fixed-point Monte Carlo photons in a slab; events and lifetimes differ by lane.
#include "workload.h"

constexpr int PHOTONS = 48 * 1024, ONE = 1 << 12, THICKNESS = 12 * ONE;

__device__ int draw(uint32_t &state) { // Uniform in [0, ONE).
  state = state * 1664525u + 1013904223u;
  return state >> 20;
}

// A photon's fate is (depth, weight, events, fluorescence).
__global__ void photon_transport(int4 *fate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  uint32_t state = hash32(i + 1);
  int depth = 0, direction = ONE, weight = ONE, events = 0, glow = 0;
  while (depth < THICKNESS) {
    depth += direction * draw(state) / ONE;
    events++;
    int event = draw(state);
    if (depth < 0) { // At the surface: escape or reflect.
      if (event < ONE / 2) break;
      depth = -depth;
      direction = -direction;
    } else if (event < ONE / 2) { // Scatter: a direction by rejection sampling.
      int u, v;
      do {
        u = 2 * draw(state) - ONE;
        v = 2 * draw(state) - ONE;
      } while (u * u + v * v > ONE * ONE);
      direction = (direction + 3 * u) / 4;
    } else if (event < ONE * 7 / 8) { // Absorb, then play roulette with faint photons.
      weight = weight * 5 / 8;
      if (weight < ONE / 8) {
        if (draw(state) < ONE / 2) break;
        weight *= 2;
      }
    } else { // Fluoresce: a cascade of random length.
      for (int energy = weight; energy > 64; energy = energy * draw(state) / ONE) glow += energy;
    }
  }
  fate[i] = make_int4(depth, weight, events, glow);
}

int main() {
  int4 *fate = device_zeros<int4>(PHOTONS);
  photon_transport<<<PHOTONS / 128, 128>>>(fate);
  print_digest("fate", download(fate, PHOTONS));
}
