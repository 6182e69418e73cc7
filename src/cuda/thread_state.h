#pragma once

#include "cuda/call.h"
#include "device/stream.h"

namespace heddle::cuda {

/// What CUDA keeps for each host thread.
struct ThreadState {
  /// Between the brackets of `<<<...>>>`.
  struct Configuration {
    dim3 grid, block;
    size_t sharedBytes;
    cudaStream_t stream;
  };

  /// The calling thread's. The main thread's outlives all exit handlers.
  static ThreadState& get();

  device::Context* context() const { return contexts.empty() ? nullptr : contexts.back(); }
  /// Replaces the top of the stack.
  void setContext(device::Context& context);
  std::shared_ptr<device::Stream> ownStream(device::Context& context);

  CallSite call; ///< The one under way.
  cudaError_t lastError = cudaSuccess;
  std::vector<device::Context*> contexts;
  std::vector<Configuration> configurations;
  std::vector<std::shared_ptr<device::Stream>> streams; ///< One for each context that it has used.
};

} // namespace heddle::cuda
