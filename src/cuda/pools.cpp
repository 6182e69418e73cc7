// Stream-ordered allocation.
#include "cuda/entry.h"
#include "device/capture.h"
#include "device/graph_memory.h"
#include "device/pool.h"

namespace heddle::cuda::api {
namespace {

using device::GraphMemory;
using device::MemoryKind;
using device::Pool;

std::shared_ptr<Pool> poolOf(cudaMemPool_t handle) {
  return lookUp<Pool>(handle, cudaErrorInvalidValue);
}

device::Device& deviceWithPools(int ordinal) {
  device::Device& device = system().device(ordinal);
  require(device.board().chip.features.memoryPools, cudaErrorNotSupported);
  return device;
}

bool isSwitch(cudaMemPoolAttr attribute) { return attribute < cudaMemPoolAttrReleaseThreshold; }

void allocate(void** pointer, size_t bytes, Pool& pool, device::Stream& stream) {
  out(pointer) = nullptr;
  if (!bytes) return;
  if (stream.capture()) {
    const auto memory = GraphMemory::make(pool.device(), bytes);
    stream.capture({device::Allocate{memory}});
    *pointer = pointerTo(memory->address());
  } else {
    *pointer = pointerTo(pool.allocate(bytes, stream));
  }
}

} // namespace

void cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t handle) {
  const auto stream = streamOf(handle);
  const auto ordinal = static_cast<int>(stream->context().device().ordinal());
  allocate(pointer, bytes, *deviceWithPools(ordinal).currentPool.load(), *stream);
}

void cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                             cudaStream_t stream) {
  allocate(pointer, bytes, *poolOf(pool), *streamOf(stream));
}

void cudaFreeAsync(void* pointer, cudaStream_t handle) {
  const auto stream = streamOf(handle);
  if (!pointer) return;
  const uint64_t address = addressOf(pointer);
  if (const auto memory = GraphMemory::find(address)) {
    if (stream->capture({device::Free{memory}})) return;
    require(memory->setLive(false));
    stream->enqueue(device::Copy{.keepAlive = memory});
    return;
  }
  const auto allocation = system().memory().find(address);
  require(allocation && allocation->address == address && !stream->capture());
  if (allocation->origin == device::Allocation::Origin::Imported) {
    stream->synchronize();
    return api::cudaIpcCloseMemHandle(pointer);
  }
  if (allocation->pool) return allocation->pool->free(*allocation, stream.get());
  require(allocation->kind != MemoryKind::Managed, cudaErrorNotSupported);
  require(allocation->origin == device::Allocation::Origin::Program &&
          allocation->kind == MemoryKind::Device);
  stream->enqueue(device::HostCall{
      [address](cudaError_t) { device::System::get().memory().release(address); }});
}

void cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  out(pool) = publish<cudaMemPool_t>(deviceWithPools(ordinal).defaultPool, nullptr);
}

void cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  out(pool) = publish<cudaMemPool_t>(deviceWithPools(ordinal).currentPool.load(), nullptr);
}

void cudaDeviceSetMemPool(int ordinal, cudaMemPool_t handle) {
  device::Device& device = deviceWithPools(ordinal);
  const auto pool = poolOf(handle);
  require(pool->device() == device.ordinal());
  device.currentPool = pool;
}

void cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  const cudaMemLocation location = in(properties).location;
  const bool isManaged = properties->allocType == cudaMemAllocationTypeManaged;
  require(isManaged || (properties->allocType == cudaMemAllocationTypePinned &&
                        location.type != cudaMemLocationTypeInvalid));
  if (properties->handleTypes > cudaMemHandleTypePosixFileDescriptor)
    unsupported("handles other than file descriptors");
  const bool isOnDevice = location.type == cudaMemLocationTypeDevice;
  const unsigned device = deviceWithPools(isOnDevice ? location.id : 0).ordinal();
  const MemoryKind kind = isManaged    ? MemoryKind::Managed
                          : isOnDevice ? MemoryKind::Device
                                       : MemoryKind::Pinned;
  require(pool != nullptr);
  *pool =
      publish<cudaMemPool_t>(std::make_shared<Pool>(device, kind, properties->maxSize), nullptr);
}

void cudaMemPoolDestroy(cudaMemPool_t handle) {
  auto pool = poolOf(handle);
  device::Device& device = system().device(static_cast<int>(pool->device()));
  require(pool != device.defaultPool);
  retire(handle);
  pool->setAttribute(cudaMemPoolAttrReleaseThreshold, 0);
  pool->trim(0);
  device.currentPool.compare_exchange_strong(pool, device.defaultPool);
}

void cudaMemPoolTrimTo(cudaMemPool_t pool, size_t keptBytes) { poolOf(pool)->trim(keptBytes); }

void cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  const uint64_t result = poolOf(pool)->attribute(attribute);
  if (isSwitch(attribute))
    out(static_cast<int*>(value)) = static_cast<int>(result);
  else
    out(static_cast<uint64_t*>(value)) = result;
}

void cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  poolOf(pool)->setAttribute(attribute, isSwitch(attribute) ? in(static_cast<int*>(value)) != 0
                                                            : in(static_cast<uint64_t*>(value)));
}

void cudaMemPoolSetAccess(cudaMemPool_t handle, const cudaMemAccessDesc* list, size_t count) {
  const auto pool = poolOf(handle);
  require(list || count == 0);
  for (const cudaMemAccessDesc& access : std::span(list, count)) {
    if (access.location.type != cudaMemLocationTypeDevice) continue;
    const unsigned device = system().device(access.location.id).ordinal();
    if (device == pool->device())
      require(access.flags == cudaMemAccessFlagsProtReadWrite, cudaErrorInvalidDevice);
    else
      unsupported("another device");
  }
}

void cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                          cudaMemLocation* location) {
  const bool isOwn = in(location).type == cudaMemLocationTypeDevice &&
                     system().device(location->id).ordinal() == poolOf(pool)->device();
  out(flags) = isOwn ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
}

void cudaDeviceGetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType attribute, void* value) {
  const GraphMemory::Usage usage = GraphMemory::usage(deviceWithPools(ordinal).ordinal());
  require(static_cast<unsigned>(attribute) <= cudaGraphMemAttrReservedMemHigh);
  const bool isHigh =
      attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
  out(static_cast<uint64_t*>(value)) = isHigh ? usage.high : usage.current;
}

void cudaDeviceSetGraphMemAttribute(int ordinal, cudaGraphMemAttributeType attribute, void* value) {
  require(attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh);
  require(in(static_cast<uint64_t*>(value)) == 0);
  GraphMemory::resetHighUsage(deviceWithPools(ordinal).ordinal());
}

/// A node's memory goes back to the device as soon as nothing can use it, so none is ever spare.
void cudaDeviceGraphMemTrim(int ordinal) { deviceWithPools(ordinal); }

} // namespace heddle::cuda::api
