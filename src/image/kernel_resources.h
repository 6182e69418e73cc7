#pragma once

#include <cstdint>

namespace heddle::image {

/// What a kernel's machine code takes, for cudaFuncGetAttributes and occupancy.
struct KernelResources {
  uint32_t registers = 0;  ///< Per thread.
  uint32_t localBytes = 0; ///< Stack frame and spills, per thread.
  uint32_t barriers = 0;
};

} // namespace heddle::image
