// The same bytes, at very different rates. See docs/tour.md.
constexpr int count = 1 << 19, threads = 256;

struct Particle {
  float x, y, z, vx, vy, vz;
};

__global__ void from_structures(float* out, const Particle* particles) {
  const int i = blockIdx.x * threads + threadIdx.x;
  out[i] = particles[i].x;
}

__global__ void from_array(float* out, const float* xs) {
  const int i = blockIdx.x * threads + threadIdx.x;
  out[i] = xs[i];
}

int main() {
  float* out = nullptr;
  Particle* in = nullptr;
  cudaMalloc(&out, count * sizeof(float));
  cudaMalloc(&in, count * sizeof(Particle));
  from_structures<<<count / threads, threads>>>(out, in);
  from_array<<<count / threads, threads>>>(out, &in->x);
  return cudaDeviceSynchronize();
}
