#pragma once

#include <driver_types.h>

namespace heddle::device {

const char* errorName(cudaError_t code);
/// For a code that Heddle never returns, this is its name.
const char* errorText(cudaError_t code);

} // namespace heddle::device
