#pragma once

#include "cuda/api.h"
#include "device/operation.h"

namespace heddle::cuda {

/// Where a CUDA array's elements lie: rows and slices in linear memory.
struct ArrayStorage {
  device::Pitched start;
  device::Extent extent;
  uint64_t elementBytes = 1;
  std::shared_ptr<const void> keepAlive;
};

/// Serves the 3D copies and the driver's 2D ones. Throws `Failure` for a bad handle.
ArrayStorage storageOf(cudaArray_const_t array);

/// One end of a copy of a box: an array, or else pitched memory. `at.x` counts bytes.
struct CopyEnd {
  std::optional<ArrayStorage> array;
  cudaPitchedPtr memory;
  cudaPos at;
};

/// Refuses a copy whose `kind` says that pageable memory is the device's, or that is no kind.
void checkDirection(const device::Copy& copy, cudaMemcpyKind kind);

/// Checks the direction and has `device::transfer` do the rest. A synchronous call passes the null
/// stream.
void runCopy(device::Copy copy, cudaMemcpyKind kind, cudaStream_t stream, bool isAsync);

device::Copy linearCopy(void* to, const void* from, size_t bytes);
device::Copy copyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                          cudaMemcpyKind kind);
device::Copy copyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                            cudaMemcpyKind kind);
device::Copy boxCopy(const CopyEnd& to, const CopyEnd& from, const device::Extent& extent);
device::Copy boxCopy(const cudaMemcpy3DParms& parameters);
device::Copy boxCopy(const CUDA_MEMCPY3D& parameters);

} // namespace heddle::cuda
