// nvcc: --extended-lambda
// CUDA's maths library. Functions made of exact instructions print a digest of their results. Those
// built on approximate ones say whether they keep the error that CUDA documents for them.
#include <cstdio>

constexpr unsigned cases = 1 << 18;

__managed__ unsigned long long total;

/// Steps evenly through the bits of all floats, so through every exponent and sign.
__device__ float argument(unsigned index) { return __uint_as_float(index * 0x9e3779b1U); }

template <class Measure>
__global__ void addUp(Measure measure) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&total, measure(argument(index), index));
}

template <class Measure>
unsigned long long sumOf(Measure measure) {
  total = 0;
  addUp<<<cases / 128, 128>>>(measure);
  if (cudaDeviceSynchronize() != cudaSuccess) std::puts("the kernel failed");
  return total;
}

__device__ unsigned long long hash(double result, unsigned index) {
  const unsigned long long bits = isnan(result) ? 1 : __double_as_longlong(result);
  return (bits ^ bits >> 29) * (2 * index + 1);
}

__device__ bool isOutside(float result, double truth, double ulps, double absolute = 0) {
  const float nearest = truth;
  if (result == nearest || (isnan(result) && isnan(nearest))) return false;
  const double ulp = ldexp(1.0, min(max(ilogbf(nearest), -126), 127) - 23);
  return !(fabs(result - double{nearest}) <= ulps * ulp || fabs(result - truth) <= absolute);
}

#define DIGEST(expression)                                                                         \
  std::printf("%s: %016llx\n", #expression, sumOf([] __device__(float x, unsigned index) {         \
                [[maybe_unused]] const double d = x * 1.0000001;                                   \
                return hash(expression, index);                                                    \
              }))

#define BOUND(expression, truth, ...)                                                              \
  std::printf("%s: %llu outside its bound\n", #expression,                                         \
              sumOf([] __device__(float x, unsigned) {                                             \
                const double d = x;                                                                \
                return isOutside(expression, truth, __VA_ARGS__);                                  \
              }))

int main() {
  DIGEST(sinf(x));
  DIGEST(logf(x));
  DIGEST(log1pf(x));
  DIGEST(cospif(x));
  DIGEST(roundf(x));
  DIGEST(fmodf(x, 3.3F));
  DIGEST(cos(d));
  DIGEST(exp(d));
  DIGEST(log(d));
  DIGEST(erf(d));
  DIGEST(pow(d, 1.7));
  DIGEST(round(d));

  BOUND(expf(x), exp(d), 2);
  BOUND(exp2f(x), exp2(d), 2);
  BOUND(rsqrtf(x), rsqrt(d), 2);
  BOUND(cbrtf(x), cbrt(d), 1);
  BOUND(tanhf(x), tanh(d), 2);
  BOUND(coshf(x), cosh(d), 2);
  BOUND(atanf(x), atan(d), 2);
  BOUND(asinf(x), asin(d), 2);
  BOUND(erff(x), erf(d), 2);
  BOUND(powf(x, 1.5F), pow(d, 1.5), 4);
  BOUND(__log2f(x), log2(d), 2, 0x1p-22);
  BOUND(fabsf(x) < 3.14F ? __sinf(x) : 0, fabs(d) < 3.14F ? sin(d) : 0, 0, 3.58e-7);
  BOUND(fabsf(x) < 3.14F ? __cosf(x) : 0, fabs(d) < 3.14F ? cos(d) : 0, 0, 4.17e-7);
}
