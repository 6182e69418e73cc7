// Linked into a workload with --wrap, this times each launch from an idle device to an idle device,
// and prints "LAUNCHES SECONDS" on stderr at exit.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>

namespace {

using Clock = std::chrono::steady_clock;

struct Total {
  int launches = 0;
  std::chrono::duration<double> time{};
  ~Total() { std::fprintf(stderr, "%d %.9f\n", launches, time.count()); }
} total;

template <class Function, class... Arguments>
cudaError_t timed(Function launch, Arguments... arguments) {
  cudaDeviceSynchronize();
  const auto start = Clock::now();
  const cudaError_t status = launch(arguments...);
  cudaDeviceSynchronize();
  total.time += Clock::now() - start;
  ++total.launches;
  return status;
}

} // namespace

extern "C" {

cudaError_t __real___cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
decltype(cudaLaunchKernelExC) __real_cudaLaunchKernelExC;

cudaError_t __wrap___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                      size_t sharedBytes, cudaStream_t stream) {
  return timed(__real___cudaLaunchKernel, kernel, grid, block, arguments, sharedBytes, stream);
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                       void** arguments) {
  return timed(__real_cudaLaunchKernelExC, config, kernel, arguments);
}

} // extern "C"
