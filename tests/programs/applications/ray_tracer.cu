// C++ on the device: objects made with new, virtual calls, recursion, structs by value and the
// maths library in both precisions.
#include "../workloads/workload.h"

struct Vec {
  float x, y, z;
  __device__ Vec operator+(Vec o) const { return {x + o.x, y + o.y, z + o.z}; }
  __device__ Vec operator-(Vec o) const { return {x - o.x, y - o.y, z - o.z}; }
  __device__ Vec operator*(float s) const { return {x * s, y * s, z * s}; }
  __device__ float dot(Vec o) const { return x * o.x + y * o.y + z * o.z; }
  __device__ Vec unit() const { return *this * rsqrtf(dot(*this)); }
};
struct Ray {
  Vec from, along;
};

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual float distance(Ray ray) const = 0;
  __device__ virtual Vec normal(Vec at) const = 0;
};
struct Sphere : Shape {
  Vec centre;
  float radius;
  __device__ Sphere(Vec centre, float radius) : centre(centre), radius(radius) {}
  __device__ float distance(Ray ray) const override {
    Vec offset = centre - ray.from;
    float b = offset.dot(ray.along), d = b * b - offset.dot(offset) + radius * radius;
    return d < 0 ? -1 : b - sqrtf(d);
  }
  __device__ Vec normal(Vec at) const override { return (at - centre).unit(); }
};
struct Floor : Shape {
  __device__ float distance(Ray ray) const override {
    return ray.along.y < -0.05f ? -(ray.from.y + 1) / ray.along.y : -1;
  }
  __device__ Vec normal(Vec) const override { return {0, 1, 0}; }
};

constexpr int shapes = 6, width = 150, height = 100;
__device__ Shape* scene[shapes];

__global__ void build() {
  int i = threadIdx.x;
  scene[i] = i ? (Shape*)new Sphere({2.f * cosf(i * 1.3f), 0, 6 + sinf(i * 1.3f)}, 0.4f + 0.1f * i)
               : new Floor;
}
__global__ void demolish() { delete scene[threadIdx.x]; }

__device__ __noinline__ float trace(Ray ray, int bounces) {
  const Shape* hit = nullptr;
  float nearest = INFINITY;
  for (const Shape* shape : scene)
    if (float d = shape->distance(ray); d > 1e-3f && d < nearest) nearest = d, hit = shape;
  if (!hit) return 0.5f + atan2f(ray.along.y, ray.along.z) / 8;
  Vec at = ray.from + ray.along * nearest, normal = hit->normal(at);
  float light = powf(fmaxf(normal.dot(Vec{1, 2, -1}.unit()), 0), 1.5f);
  if (bounces == 0) return light;
  return 0.6f * light +
         0.4f * tanhf(trace({at, ray.along - normal * (2 * ray.along.dot(normal))}, bounces - 1));
}

__global__ void render(float* image, size_t pitch, double* tones) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float value = trace({{0, 0.5f, 0}, Vec{x - width / 2.f, height / 2.f - y, 120}.unit()}, 3);
  ((float*)((char*)image + y * pitch))[x] = value;
  double v = value;
  tones[y * width + x] = pow(v, 1 / 2.2) + erf(v) + log1p(v) * sin(1e6 + x) + cbrt(v) +
                         lgamma(1 + v) + fmod(1. * y, 0.7);
}

int main() {
  float* image;
  size_t pitch;
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  CHECK(cudaMallocPitch(&image, &pitch, width * sizeof(float), height));
  double* tones = device_zeros<double>(width * height);
  build<<<1, shapes>>>();
  render<<<dim3(width / 12 + 1, height / 7 + 1), dim3(12, 7)>>>(image, pitch, tones);
  demolish<<<1, shapes>>>();
  std::vector<float> pixels(width * height);
  CHECK(cudaMemcpy2D(pixels.data(), width * sizeof(float), image, pitch, width * sizeof(float),
                     height, cudaMemcpyDeviceToHost));
  print_sum("image", pixels);
  print_sum("tones", download(tones, width * height));
}
