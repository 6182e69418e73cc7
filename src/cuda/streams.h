#pragma once

#include "cuda/api.h"
#include "device/operation.h"

namespace heddle::cuda {

/// The target of a `HostCall` that cudaLaunchHostFunc or a graph's host node made.
struct HostFunction {
  cudaHostNodeParams parameters;

  void operator()(cudaError_t status) const {
    if (status == cudaSuccess) parameters.fn(parameters.userData);
  }
};

device::HostCall hostCallOf(const cudaHostNodeParams& parameters);

} // namespace heddle::cuda
