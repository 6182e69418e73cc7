#pragma once

#include "cuda/api.h"
#include "device/operation.h"

namespace heddle::cuda {

/// The target of a `Poll` that writes words and waits on them, in order.
struct MemorySteps {
  /// Goes on as far as it can, and returns whether that is to the end.
  bool operator()(const device::Task& task);

  std::vector<CUstreamBatchMemOpParams> steps;
  size_t next = 0; ///< Each execution has a copy of its own.
};

/// Throws `Failure` for a bad step.
device::Poll pollOf(const CUstreamBatchMemOpParams* steps, unsigned count, unsigned flags);

} // namespace heddle::cuda
