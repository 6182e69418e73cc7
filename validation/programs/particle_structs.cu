// An array of 28-byte structures: strided reads, and writes of parts of sectors.
#include "program.h"

constexpr int count = 600 * 1024;

struct Particle {
  float x, y, z, vx, vy, vz, age;
};

__global__ void drift(Particle* particles, float step) {
  Particle& p = particles[threadIndex()];
  p.x += step * p.vx;
  p.y += step * p.vy;
  p.z += step * p.vz;
}

__global__ void resetAges(Particle* particles) { particles[threadIndex()].age = 0; }

int main() {
  float* words = device_signed(1, 7 * count);
  drift<<<count / 256, 256>>>((Particle*)words, 0.125f);
  resetAges<<<count / 256, 256>>>((Particle*)words);
  print_digest("particles", download(words, 7 * count));
}
