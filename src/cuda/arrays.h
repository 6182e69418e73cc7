#pragma once

#include "cuda/api.h"
#include "device/array.h"

// What the entry points for arrays and textures share. The driver's arrays are the runtime's.
namespace heddle::cuda {

jit::TexelFormat supportedFormat(const cudaChannelFormatDesc& channels);

/// Between the driver's description of a texel and the runtime's.
cudaChannelFormatDesc channelsOf(CUarray_format format, unsigned channels);
CUarray_format driverFormatOf(const cudaChannelFormatDesc& channels);

inline cudaArray_t runtimeArray(CUarray array) { return reinterpret_cast<cudaArray_t>(array); }

} // namespace heddle::cuda
