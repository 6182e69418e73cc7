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
  requireOfBoard(device.board().chip.features.memoryPools, "memory pools");
  return device;
}

device::PoolChoice& poolsAt(cudaMemLocation location, cudaMemAllocationType type) {
  const bool isManaged = type == cudaMemAllocationTypeManaged;
  require(isManaged ||
          (type == cudaMemAllocationTypePinned && location.type != cudaMemLocationTypeInvalid));
  const bool isOnDevice = location.type == cudaMemLocationTypeDevice;
  return deviceWithPools(isOnDevice ? location.id : 0)
      .pools(isManaged    ? MemoryKind::Managed
             : isOnDevice ? MemoryKind::Device
                          : MemoryKind::Pinned);
}

device::PoolChoice& poolsLike(const Pool& pool) {
  return system().device(static_cast<int>(pool.device())).pools(pool.kind());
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
  allocate(pointer, bytes, *deviceWithPools(ordinal).pools(MemoryKind::Device).current.load(),
           *stream);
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

void cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                              cudaMemAllocationType type) {
  out(pool) = publish<cudaMemPool_t>(poolsAt(in(location), type).standard);
}

void cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type) {
  out(pool) = publish<cudaMemPool_t>(poolsAt(in(location), type).current.load());
}

void cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type,
                       cudaMemPool_t handle) {
  device::PoolChoice& pools = poolsAt(in(location), type);
  const auto pool = poolOf(handle);
  require(&pools == &poolsLike(*pool));
  pools.current = pool;
}

void cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  cudaMemLocation location{cudaMemLocationTypeDevice, ordinal};
  api::cudaMemGetDefaultMemPool(pool, &location, cudaMemAllocationTypePinned);
}

void cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  cudaMemLocation location{cudaMemLocationTypeDevice, ordinal};
  api::cudaMemGetMemPool(pool, &location, cudaMemAllocationTypePinned);
}

void cudaDeviceSetMemPool(int ordinal, cudaMemPool_t pool) {
  cudaMemLocation location{cudaMemLocationTypeDevice, ordinal};
  api::cudaMemSetMemPool(&location, cudaMemAllocationTypePinned, pool);
}

void cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  const cudaMemPoolProps& p = in(properties);
  require(p.location.type != cudaMemLocationTypeDevice ||
          static_cast<unsigned>(p.location.id) < system().deviceCount());
  if (p.handleTypes & cudaMemHandleTypeFabric) unsupported("fabric handles");
  require(pool && p.handleTypes <= cudaMemHandleTypePosixFileDescriptor);
  const Pool& like = *poolsAt(p.location, p.allocType).standard;
  *pool = publish<cudaMemPool_t>(
      std::make_shared<Pool>(like.device(), like.kind(), p.maxSize, p.handleTypes));
}

void cudaMemPoolDestroy(cudaMemPool_t handle) {
  auto pool = poolOf(handle);
  device::PoolChoice& pools = poolsLike(*pool);
  require(pool != pools.standard);
  retire(handle);
  pool->setAttribute(cudaMemPoolAttrReleaseThreshold, 0);
  pool->trim(0);
  pools.current.compare_exchange_strong(pool, pools.standard);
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
    require(access.flags == cudaMemAccessFlagsProtReadWrite || device != pool->device() ||
                pool->kind() != MemoryKind::Device,
            cudaErrorInvalidDevice);
    pool->setOpenTo(device, access.flags != cudaMemAccessFlagsProtNone);
  }
}

void cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t handle,
                          cudaMemLocation* location) {
  const auto pool = poolOf(handle);
  const bool isOpen = in(location).type == cudaMemLocationTypeDevice
                          ? pool->isOpenTo(system().device(location->id).ordinal())
                          : pool->kind() != MemoryKind::Device;
  out(flags) = isOpen ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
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
