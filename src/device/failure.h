#pragma once

#include <driver_types.h>

namespace heddle::device {

/// A request that CUDA refuses. The entry points catch it and return its code.
struct Failure {
  cudaError_t code;
};

[[noreturn]] inline void refuse(cudaError_t code) { throw Failure{code}; }

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) [[unlikely]]
    refuse(code);
}

inline void check(cudaError_t code) { require(code == cudaSuccess, code); }

} // namespace heddle::device
