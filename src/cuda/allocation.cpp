// Device, pinned, registered and managed memory.
#include "cuda/entry.h"
#include "cuda/thread_state.h"
#include "device/capture.h"
#include "device/graph_memory.h"
#include "device/mapping.h"
#include "device/pool.h"
#include "support/bits.h"

#include <sys/mman.h>

namespace heddle::cuda::api {
namespace {

using device::Allocation;
using device::Capture;
using device::MemoryKind;
using Origin = Allocation::Origin;

void allocate(void** pointer, size_t bytes, MemoryKind kind, unsigned flags) {
  const device::Context& context = currentContext();
  out(pointer) = nullptr;
  Capture::refuseUnsafeCall();
  require(bytes || !isDriverCall() || kind == MemoryKind::Pinned);
  if (!bytes) return;
  *pointer = pointerTo(system().memory().allocate({.bytes = bytes,
                                                   .kind = kind,
                                                   .device = context.device().ordinal(),
                                                   .owner = &context,
                                                   .flags = flags}));
}

Allocation startingAt(const void* pointer) {
  const auto allocation = system().memory().find(addressOf(pointer));
  require(allocation && allocation->address == addressOf(pointer));
  return *allocation;
}

Allocation onHostAround(const void* pointer) {
  currentContext();
  const auto allocation = system().memory().find(addressOf(pointer));
  require(allocation && allocation->kind != MemoryKind::Device);
  return *allocation;
}

void beginFree() {
  if (!isDriverCall() || ThreadState::get().context()) currentContext();
  Capture::refuseUnsafeCall();
}

/// Freeing waits for the device, since its work may still use the memory.
void awaitUsers(const Allocation& allocation) {
  system().device(static_cast<int>(allocation.device)).primaryContext().drain();
  // The driver frees memory on any thread, with or without a context.
  if (device::Context* context = ThreadState::get().context()) {
    context->drain();
    context->catchUp();
  }
}

} // namespace

void cudaMalloc(void** pointer, size_t bytes) { allocate(pointer, bytes, MemoryKind::Device, 0); }

void cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  size_t bytes = 0;
  out(pitch) = roundUp(width, currentDevice().board().chip.texture.alignment);
  require(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &bytes));
  api::cudaMalloc(pointer, bytes);
}

void cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                        unsigned elementBytes) {
  currentContext();
  require(elementBytes == 4 || elementBytes == 8 || elementBytes == 16);
  api::cudaMallocPitch(reinterpret_cast<void**>(address), pitch, width, height);
}

void cudaMalloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
  size_t rows = 0;
  require(!__builtin_mul_overflow(extent.height, extent.depth, &rows));
  out(pitched) = {.xsize = extent.width, .ysize = extent.height};
  api::cudaMallocPitch(&pitched->ptr, &pitched->pitch, extent.width, rows);
}

void cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  requireOfBoard(currentDevice().board().chip.features.managedMemory, "managed memory");
  require(bytes == 0 || flags == cudaMemAttachGlobal || flags == cudaMemAttachHost);
  allocate(pointer, bytes, MemoryKind::Managed, flags);
}

void cudaFree(void* pointer) {
  beginFree();
  if (!pointer) return;
  const Allocation allocation = startingAt(pointer);
  if (allocation.origin == Origin::Imported) return api::cudaIpcCloseMemHandle(pointer);
  const auto ofGraph = device::GraphMemory::find(allocation.address);
  require(ofGraph || allocation.pool ||
          (allocation.origin == Origin::Program && allocation.kind != MemoryKind::Pinned));
  awaitUsers(allocation);
  if (ofGraph)
    require(ofGraph->setLive(false));
  else if (allocation.pool)
    allocation.pool->free(allocation, nullptr);
  else
    system().memory().release(allocation.address);
}

void cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  require(flags < 2 * cudaHostAllocWriteCombined);
  const bool isMapped = currentDevice().board().chip.features.unifiedAddressing;
  allocate(pointer, bytes, MemoryKind::Pinned, flags | (isMapped ? cudaHostAllocMapped : 0));
}

void cudaMallocHost(void** pointer, size_t bytes) { api::cudaHostAlloc(pointer, bytes, 0); }

void cudaFreeHost(void* pointer) {
  beginFree();
  if (!pointer) return;
  const Allocation allocation = startingAt(pointer);
  require(allocation.origin == Origin::Program && allocation.kind == MemoryKind::Pinned);
  awaitUsers(allocation);
  system().memory().release(allocation.address);
}

void cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  const device::Context& context = currentContext();
  Capture::refuseUnsafeCall();
  require(bytes && flags < 2 * cudaHostRegisterReadOnly);
  device::Memory& memory = system().memory();
  const uint64_t address = addressOf(pointer), offset = address % device::hostPageBytes;
  if (const auto known = memory.find(address)) require(known->origin == Origin::Registered);
  // A kernel must never reach a page that the host lacks. msync fails on those.
  require(address + bytes > address &&
          msync(pointerTo(address - offset), offset + bytes, MS_ASYNC) == 0);
  require(memory.adopt({.address = address,
                        .bytes = bytes,
                        .kind = MemoryKind::Pinned,
                        .origin = Origin::Registered,
                        .device = context.device().ordinal(),
                        .owner = &context,
                        .flags = cudaHostAllocMapped | (flags & cudaHostRegisterPortable),
                        .isWritable = !(flags & cudaHostRegisterReadOnly)}),
          cudaErrorHostMemoryAlreadyRegistered);
}

void cudaHostUnregister(void* pointer) {
  beginFree();
  require(pointer != nullptr);
  require(system().memory().find(addressOf(pointer)).has_value(), cudaErrorHostMemoryNotRegistered);
  const Allocation allocation = startingAt(pointer);
  require(allocation.origin == Origin::Registered);
  awaitUsers(allocation);
  system().memory().release(allocation.address);
}

void cudaHostGetDevicePointer(void** onDevice, void* onHost, unsigned flags) {
  requireOfBoard(currentDevice().board().chip.features.mapHostMemory, "mapped host memory");
  require(onHostAround(onHost).kind == MemoryKind::Pinned && flags == 0);
  out(onDevice) = onHost;
}

void cudaHostGetFlags(unsigned* flags, void* pointer) { out(flags) = onHostAround(pointer).flags; }

void cudaMemGetInfo(size_t* free, size_t* total) {
  const device::Device& device = currentContext().device();
  setIfAsked(free, system().memory().freeBytes(device.ordinal()));
  setIfAsked(total, device.board().memory.bytes);
}

} // namespace heddle::cuda::api
