// Copies of rectangles and of runs of bytes to, from and between CUDA arrays.
#include "cuda/arrays.h"
#include "cuda/copy.h"
#include "cuda/entry.h"

#include <algorithm>

namespace heddle::cuda {
namespace {

/// One end of a copy: a place in an array's first slice, or in linear memory.
struct End : CopyEnd {
  End(cudaArray_const_t handle, size_t x, size_t y)
      : CopyEnd{handle ? std::optional(storageOf(handle)) : std::nullopt, {}, {x, y}},
        isMissing(!handle) {}
  End(CUarray handle, size_t x) : End(runtimeArray(handle), x, 0) {}
  End(const void* data, size_t pitch = 0) : CopyEnd{{}, {const_cast<void*>(data), pitch}} {}

  bool isMissing = false; ///< A null array, which only an empty copy may name.

  // A run of bytes goes on from the end of one row to the start of the next.

  size_t leftInRow() const {
    if (!array) return SIZE_MAX;
    require(at.x < array->extent.width);
    return array->extent.width - at.x;
  }
  /// Whether it can go on in whole rows of `width` bytes, for which it then gets ready.
  bool startRows(size_t width) {
    memory.pitch = width;
    return !array || (at.x == 0 && array->extent.width == width);
  }
  void advance(size_t bytes) {
    at.x += bytes;
    if (array) at = {at.x % array->extent.width, at.y + at.x / array->extent.width};
  }
};

/// How a copy is ordered.
struct Order {
  cudaStream_t stream = nullptr;
  bool isAsync = false;
};

void copyRectangle(const End& to, const End& from, size_t width, size_t height, cudaMemcpyKind kind,
                   Order order = {}) {
  streamOf(order.stream);
  if (width == 0 || height == 0) return;
  require(!to.isMissing && !from.isMissing, cudaErrorInvalidResourceHandle);
  const bool toHost = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost;
  const bool fromHost = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost;
  require(!(to.array && toHost) && !(from.array && fromHost), cudaErrorInvalidMemcpyDirection);
  runCopy(boxCopy(to, from, {width, height}), kind, order.stream, order.isAsync);
}

/// As in CUDA, a run that leaves an array fails only after its first pieces.
void copyRun(End to, End from, size_t bytes, cudaMemcpyKind kind, Order order = {}) {
  while (bytes > 0) {
    const size_t width = std::min({bytes, to.leftInRow(), from.leftInRow()});
    const size_t height = to.startRows(width) && from.startRows(width) ? bytes / width : 1;
    copyRectangle(to, from, width, height, kind, order);
    to.advance(width * height);
    from.advance(width * height);
    bytes -= width * height;
  }
}

} // namespace
} // namespace heddle::cuda

namespace heddle::cuda::api {

void cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  copyRectangle({to, x, y}, {from, pitch}, width, height, kind);
}

void cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  copyRectangle({to, x, y}, {from, pitch}, width, height, kind, {stream, true});
}

void cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                           size_t width, size_t height, cudaMemcpyKind kind) {
  copyRectangle({to, pitch}, {from, x, y}, width, height, kind);
}

void cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                                size_t width, size_t height, cudaMemcpyKind kind,
                                cudaStream_t stream) {
  copyRectangle({to, pitch}, {from, x, y}, width, height, kind, {stream, true});
}

void cudaMemcpy2DArrayToArray(cudaArray_t to, size_t toX, size_t toY, cudaArray_const_t from,
                              size_t fromX, size_t fromY, size_t width, size_t height,
                              cudaMemcpyKind kind) {
  copyRectangle({to, toX, toY}, {from, fromX, fromY}, width, height, kind);
}

void cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                       cudaMemcpyKind kind) {
  copyRun({to, x, y}, from, bytes, kind);
}

void cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  copyRun({to, x, y}, from, bytes, kind, {stream, true});
}

void cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                         cudaMemcpyKind kind) {
  copyRun(to, {from, x, y}, bytes, kind);
}

void cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  copyRun(to, {from, x, y}, bytes, kind, {stream, true});
}

void cudaMemcpyArrayToArray(cudaArray_t to, size_t toX, size_t toY, cudaArray_const_t from,
                            size_t fromX, size_t fromY, size_t bytes, cudaMemcpyKind kind) {
  copyRun({to, toX, toY}, {from, fromX, fromY}, bytes, kind);
}

void cuMemcpyHtoA_v2(CUarray to, size_t offset, const void* from, size_t bytes) {
  copyRectangle({to, offset}, from, bytes, 1, cudaMemcpyHostToDevice);
}

void cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void* from, size_t bytes,
                          CUstream stream) {
  copyRectangle({to, offset}, from, bytes, 1, cudaMemcpyHostToDevice, {stream, true});
}

void cuMemcpyAtoH_v2(void* to, CUarray from, size_t offset, size_t bytes) {
  copyRectangle(to, {from, offset}, bytes, 1, cudaMemcpyDeviceToHost);
}

void cuMemcpyAtoHAsync_v2(void* to, CUarray from, size_t offset, size_t bytes, CUstream stream) {
  copyRectangle(to, {from, offset}, bytes, 1, cudaMemcpyDeviceToHost, {stream, true});
}

void cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t bytes) {
  copyRectangle({to, offset}, pointerTo(from), bytes, 1, cudaMemcpyDeviceToDevice);
}

void cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t bytes) {
  copyRectangle(pointerTo(to), {from, offset}, bytes, 1, cudaMemcpyDeviceToDevice);
}

void cuMemcpyAtoA_v2(CUarray to, size_t toOffset, CUarray from, size_t fromOffset, size_t bytes) {
  copyRectangle({to, toOffset}, {from, fromOffset}, bytes, 1, cudaMemcpyDeviceToDevice);
}

} // namespace heddle::cuda::api
