// The driver API's copies and fills.
#include "cuda/copy.h"
#include "cuda/entry.h"
#include "device/transfer.h"

namespace heddle::cuda {
namespace {

CopyEnd endOf(CUmemorytype type, const void* host, CUdeviceptr device, CUarray array, size_t pitch,
              size_t height, cudaPos at) {
  require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
  if (type == CU_MEMORYTYPE_ARRAY)
    return {storageOf(reinterpret_cast<cudaArray_const_t>(array)), {}, at};
  void* pointer = type == CU_MEMORYTYPE_HOST ? const_cast<void*>(host) : pointerTo(device);
  return {std::nullopt, {pointer, pitch, 0, height}, at};
}

device::Copy planeCopy(const CUDA_MEMCPY2D& p) {
  if (!p.WidthInBytes || !p.Height) return {};
  return boxCopy(endOf(p.dstMemoryType, p.dstHost, p.dstDevice, p.dstArray, p.dstPitch, 0,
                       {p.dstXInBytes, p.dstY}),
                 endOf(p.srcMemoryType, p.srcHost, p.srcDevice, p.srcArray, p.srcPitch, 0,
                       {p.srcXInBytes, p.srcY}),
                 {p.WidthInBytes, p.Height});
}

void copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, cudaMemcpyKind kind,
          std::optional<CUstream> asyncOn = {}) {
  runCopy({{to}, {from}, {bytes}}, kind, asyncOn.value_or(nullptr), asyncOn.has_value());
}

template <class T>
void fill(CUdeviceptr to, size_t pitch, T value, size_t width, size_t height,
          std::optional<CUstream> asyncOn = {}) {
  require(width <= SIZE_MAX / sizeof(T));
  const device::Fill operation{{to, pitch}, {width * sizeof(T), height}, value, sizeof(T)};
  transfer(*streamOf(asyncOn.value_or(nullptr)), operation, asyncOn.has_value());
}

} // namespace

device::Copy boxCopy(const CUDA_MEMCPY3D& p) {
  if (!p.WidthInBytes || !p.Height || !p.Depth) return {};
  return boxCopy(endOf(p.dstMemoryType, p.dstHost, p.dstDevice, p.dstArray, p.dstPitch, p.dstHeight,
                       {p.dstXInBytes, p.dstY, p.dstZ}),
                 endOf(p.srcMemoryType, p.srcHost, p.srcDevice, p.srcArray, p.srcPitch, p.srcHeight,
                       {p.srcXInBytes, p.srcY, p.srcZ}),
                 {p.WidthInBytes, p.Height, p.Depth});
}

namespace api {

void cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  copy(to, from, bytes, cudaMemcpyDefault);
}

void cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy(to, from, bytes, cudaMemcpyDefault, stream);
}

void cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t bytes) {
  copy(to, addressOf(from), bytes, cudaMemcpyHostToDevice);
}

void cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  copy(to, addressOf(from), bytes, cudaMemcpyHostToDevice, stream);
}

void cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t bytes) {
  copy(addressOf(to), from, bytes, cudaMemcpyDeviceToHost);
}

void cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy(addressOf(to), from, bytes, cudaMemcpyDeviceToHost, stream);
}

void cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  copy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

void cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

void cuMemcpyPeer(CUdeviceptr to, CUcontext toContext, CUdeviceptr from, CUcontext fromContext,
                  size_t bytes) {
  if (bytes)
    for (const CUcontext context : {toContext, fromContext}) contextOf(context).drain();
  api::cuMemcpyDtoD_v2(to, from, bytes);
  streamOf(nullptr)->synchronize();
}

void cuMemcpyPeerAsync(CUdeviceptr to, CUcontext toContext, CUdeviceptr from, CUcontext fromContext,
                       size_t bytes, CUstream stream) {
  if (bytes)
    for (const CUcontext context : {toContext, fromContext}) contextOf(context);
  api::cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

void cuMemcpy2D_v2(const CUDA_MEMCPY2D* parameters) {
  runCopy(planeCopy(in(parameters)), cudaMemcpyDefault, nullptr, false);
}

void cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* parameters, CUstream stream) {
  runCopy(planeCopy(in(parameters)), cudaMemcpyDefault, stream, true);
}

void cuMemcpy3D_v2(const CUDA_MEMCPY3D* parameters) {
  runCopy(boxCopy(in(parameters)), cudaMemcpyDefault, nullptr, false);
}

void cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* parameters, CUstream stream) {
  runCopy(boxCopy(in(parameters)), cudaMemcpyDefault, stream, true);
}

void cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
  fill(to, 0, value, count, 1);
}

void cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  fill(to, 0, value, count, 1, stream);
}

void cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                     size_t height) {
  fill(to, pitch, value, width, height);
}

void cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                       size_t height, CUstream stream) {
  fill(to, pitch, value, width, height, stream);
}

void cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count) {
  fill(to, 0, value, count, 1);
}

void cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  fill(to, 0, value, count, 1, stream);
}

void cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                      size_t height) {
  fill(to, pitch, value, width, height);
}

void cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                        size_t height, CUstream stream) {
  fill(to, pitch, value, width, height, stream);
}

void cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) { fill(to, 0, value, count, 1); }

void cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  fill(to, 0, value, count, 1, stream);
}

void cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height) {
  fill(to, pitch, value, width, height);
}

void cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height,
                        CUstream stream) {
  fill(to, pitch, value, width, height, stream);
}

} // namespace api
} // namespace heddle::cuda
