#pragma once

#include "conformance/batch.h"

// Runs batches through CUDA's driver API, which is Heddle's in a test and NVIDIA's for a recording.
namespace heddle::conformance {

/// `image` is the batch's PTX, or a cubin made from it. Throws `std::runtime_error` with the name
/// of CUDA's error, after which only Heddle's driver is sure to run another.
void runBatch(Batch& batch, const std::string& image);

} // namespace heddle::conformance
