// The runtime API's copies and fills.
#include "cuda/copy.h"

#include "cuda/entry.h"
#include "cuda/registration.h"
#include "device/transfer.h"

namespace heddle::cuda {
namespace {

using device::Copy;
using device::Extent;
using device::Pitched;

uint64_t symbolAddress(const void* symbol, size_t bytes, size_t offset) {
  const Symbol found = symbolOf(symbol);
  require(offset <= found.bytes && bytes <= found.bytes - offset);
  return found.address + offset;
}

Pitched offsetBy(Pitched box, uint64_t x, uint64_t y, uint64_t z) {
  box.address += z * box.slicePitch + y * box.pitch + x;
  return box;
}

Pitched pitchedEnd(const cudaPitchedPtr& memory, cudaPos at, const Extent& extent) {
  const bool hasRows = extent.height > 1 || extent.depth > 1;
  require(!hasRows || extent.width <= memory.pitch, cudaErrorInvalidPitchValue);
  require(extent.depth <= 1 || at.y + extent.height <= memory.ysize, cudaErrorInvalidPitchValue);
  return offsetBy({addressOf(memory.ptr), memory.pitch, memory.pitch * memory.ysize}, at.x, at.y,
                  at.z);
}

Pitched arrayEnd(const ArrayStorage& array, cudaPos at, const Extent& extent) {
  const auto fits = [](uint64_t start, uint64_t count, uint64_t size) {
    return start <= size && count <= size - start;
  };
  require(fits(at.x, extent.width, array.extent.width) &&
          fits(at.y, extent.height, array.extent.height) &&
          fits(at.z, extent.depth, array.extent.depth));
  return offsetBy(array.start, at.x, at.y, at.z);
}

Copy planeCopy(void* to, size_t toPitch, const void* from, size_t fromPitch, Extent extent) {
  // One row needs no pitch.
  const auto fits = [&](size_t pitch) {
    return extent.width <= pitch || extent.height == 0 || (extent.height == 1 && pitch == 0);
  };
  require(fits(toPitch) && fits(fromPitch),
          extent.height > 1 ? cudaErrorInvalidPitchValue : cudaErrorInvalidValue);
  return {{addressOf(to), toPitch}, {addressOf(from), fromPitch}, extent};
}

Copy peerCopy(void* to, int toDevice, const void* from, int fromDevice, size_t bytes) {
  system().device(toDevice);
  system().device(fromDevice);
  return linearCopy(to, from, bytes);
}

Copy peerCopy(const cudaMemcpy3DPeerParms& p) {
  system().device(p.srcDevice);
  system().device(p.dstDevice);
  return boxCopy({p.srcArray, p.srcPos, p.srcPtr, p.dstArray, p.dstPos, p.dstPtr, p.extent,
                  cudaMemcpyDeviceToDevice});
}

void fill(const cudaPitchedPtr& to, int value, cudaExtent extent, cudaStream_t stream,
          bool isAsync) {
  require(extent.depth <= 1 || extent.height <= to.ysize);
  const device::Fill operation{{addressOf(to.ptr), to.pitch, to.pitch * to.ysize},
                               {extent.width, extent.height, extent.depth},
                               static_cast<uint8_t>(value)};
  transfer(*streamOf(stream), operation, isAsync);
}

} // namespace

Copy boxCopy(const CopyEnd& to, const CopyEnd& from, const Extent& extent) {
  const auto place = [&](const CopyEnd& end) {
    return end.array ? arrayEnd(*end.array, end.at, extent)
                     : pitchedEnd(end.memory, end.at, extent);
  };
  Copy copy{place(to), place(from), extent};
  if (to.array || from.array)
    copy.keepAlive = std::make_shared<std::pair<CopyEnd, CopyEnd>>(to, from);
  return copy;
}

Copy boxCopy(const cudaMemcpy3DParms& p) {
  if (!p.extent.width || !p.extent.height || !p.extent.depth) return {};
  uint64_t elementBytes = 0;
  // Wherever there is an array, x counts its elements instead of bytes.
  const auto endOf = [&](cudaArray_t array, const cudaPitchedPtr& memory, cudaPos at) -> CopyEnd {
    require(!array != !memory.ptr);
    if (!array) return {std::nullopt, memory, at};
    const ArrayStorage storage = storageOf(array);
    require(elementBytes == 0 || elementBytes == storage.elementBytes);
    elementBytes = storage.elementBytes;
    return {storage, {}, {at.x * elementBytes, at.y, at.z}};
  };
  const CopyEnd to = endOf(p.dstArray, p.dstPtr, p.dstPos);
  const CopyEnd from = endOf(p.srcArray, p.srcPtr, p.srcPos);
  const uint64_t width = p.extent.width * std::max<uint64_t>(elementBytes, 1);
  if (to.array.has_value() != from.array.has_value() && p.extent.height > 1)
    require(width <= (to.array ? from : to).memory.pitch);
  return boxCopy(to, from, {width, p.extent.height, p.extent.depth});
}

Copy linearCopy(void* to, const void* from, size_t bytes) {
  return {{addressOf(to)}, {addressOf(from)}, {bytes}};
}

Copy copyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                  cudaMemcpyKind kind) {
  const uint64_t to = symbolAddress(symbol, bytes, offset);
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost,
          cudaErrorInvalidMemcpyDirection);
  return linearCopy(pointerTo(to), from, bytes);
}

Copy copyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                    cudaMemcpyKind kind) {
  const uint64_t from = symbolAddress(symbol, bytes, offset);
  require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice,
          cudaErrorInvalidMemcpyDirection);
  return linearCopy(to, pointerTo(from), bytes);
}

void checkDirection(const Copy& copy, cudaMemcpyKind kind) {
  if (!copy.extent.bytes()) return;
  require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  const device::Memory& memory = system().memory();
  if (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice)
    require(memory.classify(copy.to.address, 1).has_value());
  if (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice)
    require(memory.classify(copy.from.address, 1).has_value());
}

void runCopy(Copy copy, cudaMemcpyKind kind, cudaStream_t stream, bool isAsync) {
  const auto queue = streamOf(stream);
  checkDirection(copy, kind);
  transfer(*queue, std::move(copy), isAsync);
}

namespace api {

void cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  runCopy(linearCopy(to, from, bytes), kind, nullptr, false);
}

void cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                     cudaStream_t stream) {
  runCopy(linearCopy(to, from, bytes), kind, stream, true);
}

void cudaMemcpy2D(void* to, size_t toPitch, const void* from, size_t fromPitch, size_t width,
                  size_t height, cudaMemcpyKind kind) {
  runCopy(planeCopy(to, toPitch, from, fromPitch, {width, height}), kind, nullptr, false);
}

void cudaMemcpy2DAsync(void* to, size_t toPitch, const void* from, size_t fromPitch, size_t width,
                       size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  runCopy(planeCopy(to, toPitch, from, fromPitch, {width, height}), kind, stream, true);
}

void cudaMemcpy3D(const cudaMemcpy3DParms* parameters) {
  const cudaMemcpyKind kind = in(parameters).kind;
  runCopy(boxCopy(*parameters), kind, nullptr, false);
}

void cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t stream) {
  const cudaMemcpyKind kind = in(parameters).kind;
  runCopy(boxCopy(*parameters), kind, stream, true);
}

void cudaMemcpyPeer(void* to, int toDevice, const void* from, int fromDevice, size_t bytes) {
  // It is ordered with the work of both devices.
  const Copy copy = peerCopy(to, toDevice, from, fromDevice, bytes);
  for (const int ordinal : {toDevice, fromDevice})
    system().device(ordinal).primaryContext().drain();
  runCopy(copy, cudaMemcpyDeviceToDevice, nullptr, false);
  streamOf(nullptr)->synchronize();
}

void cudaMemcpyPeerAsync(void* to, int toDevice, const void* from, int fromDevice, size_t bytes,
                         cudaStream_t stream) {
  runCopy(peerCopy(to, toDevice, from, fromDevice, bytes), cudaMemcpyDeviceToDevice, stream, true);
}

void cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* parameters) {
  runCopy(peerCopy(in(parameters)), cudaMemcpyDeviceToDevice, nullptr, false);
}

void cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* parameters, cudaStream_t stream) {
  runCopy(peerCopy(in(parameters)), cudaMemcpyDeviceToDevice, stream, true);
}

void cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                        cudaMemcpyKind kind) {
  runCopy(bytes ? copyToSymbol(symbol, from, bytes, offset, kind) : Copy{}, kind, nullptr, false);
}

void cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                             cudaMemcpyKind kind, cudaStream_t stream) {
  runCopy(bytes ? copyToSymbol(symbol, from, bytes, offset, kind) : Copy{}, kind, stream, true);
}

void cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                          cudaMemcpyKind kind) {
  runCopy(bytes ? copyFromSymbol(to, symbol, bytes, offset, kind) : Copy{}, kind, nullptr, false);
}

void cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                               cudaMemcpyKind kind, cudaStream_t stream) {
  runCopy(bytes ? copyFromSymbol(to, symbol, bytes, offset, kind) : Copy{}, kind, stream, true);
}

void cudaMemset(void* to, int value, size_t bytes) {
  fill({to}, value, {bytes, 1, 1}, nullptr, false);
}

void cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  fill({to}, value, {bytes, 1, 1}, stream, true);
}

void cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  fill({to, pitch}, value, {width, height, 1}, nullptr, false);
}

void cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                       cudaStream_t stream) {
  fill({to, pitch}, value, {width, height, 1}, stream, true);
}

void cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  fill(to, value, extent, nullptr, false);
}

void cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
  fill(to, value, extent, stream, true);
}

} // namespace api
} // namespace heddle::cuda
