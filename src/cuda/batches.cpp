// Calls that queue several copies, prefetches or discards at once.
#include "cuda/copy.h"
#include "cuda/entry.h"

#include <algorithm>

namespace heddle::cuda::api {
namespace {

void requireBatch(size_t count, cudaStream_t stream, unsigned long long flags = 0) {
  require(count > 0 && flags == 0 && streamOf(stream)->kind() != device::Stream::Kind::Legacy);
}

/// `starts` holds the first item that each of `settings` applies to.
template <class Setting>
const Setting& settingFor(size_t item, const Setting* settings, const size_t* starts,
                          size_t count) {
  require(settings && starts && count > 0 && starts[0] == 0);
  return settings[std::upper_bound(starts, starts + count, item) - starts - 1];
}

void requireOrder(cudaMemcpySrcAccessOrder order) {
  require(order >= cudaMemcpySrcAccessOrderStream && order <= cudaMemcpySrcAccessOrderAny);
}

/// A copy that may read its source only during the call is over by its end.
void finish(cudaMemcpySrcAccessOrder order, cudaStream_t stream) {
  if (order == cudaMemcpySrcAccessOrderDuringApiCall) streamOf(stream)->synchronize();
}

device::Copy copyOf(const cudaMemcpy3DBatchOp& copy) {
  size_t elementBytes = 1;
  for (const cudaMemcpy3DOperand& end : {copy.src, copy.dst})
    if (end.type == cudaMemcpyOperandTypeArray)
      elementBytes = storageOf(end.op.array.array).elementBytes;
  const auto [width, height, depth] = copy.extent;
  const auto endOf = [&, extent = copy.extent](const cudaMemcpy3DOperand& end) -> CopyEnd {
    if (end.type == cudaMemcpyOperandTypeArray) {
      const auto [x, y, z] = end.op.array.offset;
      return {storageOf(end.op.array.array), {}, {x * elementBytes, y, z}};
    }
    const size_t row = end.op.ptr.rowLength ? end.op.ptr.rowLength : extent.width;
    const size_t rows = end.op.ptr.layerHeight ? end.op.ptr.layerHeight : extent.height;
    require(end.type == cudaMemcpyOperandTypePointer && row >= extent.width &&
            rows >= extent.height);
    return {std::nullopt, {end.op.ptr.ptr, row * elementBytes, 0, rows}};
  };
  return boxCopy(endOf(copy.dst), endOf(copy.src), {width * elementBytes, height, depth});
}

} // namespace

void cudaMemcpyBatchAsync(void* const* to, const void* const* from, const size_t* bytes,
                          size_t count, cudaMemcpyAttributes* attributes, size_t* starts,
                          size_t attributeCount, cudaStream_t stream) {
  requireBatch(count, stream);
  require(to && from && bytes);
  for (size_t i = 0; i < count; i++) {
    const auto order = settingFor(i, attributes, starts, attributeCount).srcAccessOrder;
    requireOrder(order);
    api::cudaMemcpyAsync(to[i], from[i], bytes[i], cudaMemcpyDefault, stream);
    finish(order, stream);
  }
}

void cudaMemcpyBatchAsync12(void* const* to, const void* const* from, const size_t* bytes,
                            size_t count, cudaMemcpyAttributes* attributes, size_t* starts,
                            size_t attributeCount, size_t* failed, cudaStream_t stream) {
  setIfAsked(failed, SIZE_MAX);
  api::cudaMemcpyBatchAsync(to, from, bytes, count, attributes, starts, attributeCount, stream);
}

void cudaMemcpy3DBatchAsync(size_t count, cudaMemcpy3DBatchOp* copies, unsigned long long flags,
                            cudaStream_t stream) {
  requireBatch(count, stream, flags);
  for (const cudaMemcpy3DBatchOp& copy : std::span(&in(copies), count)) {
    requireOrder(copy.srcAccessOrder);
    runCopy(copyOf(copy), cudaMemcpyDefault, stream, true);
    finish(copy.srcAccessOrder, stream);
  }
}

void cudaMemcpy3DBatchAsync12(size_t count, cudaMemcpy3DBatchOp* copies, size_t* failed,
                              unsigned long long flags, cudaStream_t stream) {
  setIfAsked(failed, SIZE_MAX);
  api::cudaMemcpy3DBatchAsync(count, copies, flags, stream);
}

void cudaMemPrefetchBatchAsync(void** pointers, size_t* bytes, size_t count,
                               cudaMemLocation* locations, size_t* starts, size_t locationCount,
                               unsigned long long flags, cudaStream_t stream) {
  requireBatch(count, stream, flags);
  require(pointers && bytes);
  for (size_t i = 0; i < count; i++)
    api::cudaMemPrefetchAsync(pointers[i], bytes[i],
                              settingFor(i, locations, starts, locationCount), 0, stream);
}

/// Discarded memory may read as anything, and so also as what it held.
void cudaMemDiscardBatchAsync(void** pointers, size_t* bytes, size_t count,
                              unsigned long long flags, cudaStream_t stream) {
  requireBatch(count, stream, flags);
  require(pointers && bytes);
  for (size_t i = 0; i < count; i++)
    require(system().memory().classify(addressOf(pointers[i]), bytes[i]) ==
            device::MemoryKind::Managed);
}

} // namespace heddle::cuda::api
