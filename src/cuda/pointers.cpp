// What is known of an address.
#include "cuda/entry.h"
#include "device/pool.h"

#include <cstring>

namespace heddle::cuda::api {
namespace {

using device::Allocation;
using device::MemoryKind;

/// The allocation is empty for pageable memory, whose attributes are all null.
void storeAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address,
                    const std::optional<Allocation>& allocation) {
  require(data != nullptr);
  const Allocation found = allocation.value_or(Allocation{});
  const auto store = [&]<class T>(T value) {
    const T result = allocation ? value : T{};
    std::memcpy(data, &result, sizeof result);
  };
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return store(found.owner || found.pool
                     ? found.owner
                     : &system().device(static_cast<int>(found.device)).primaryContext());
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return store(found.kind == MemoryKind::Pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return store(address);
  case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    return store(found.kind == MemoryKind::Device ? 0 : address);
  case CU_POINTER_ATTRIBUTE_BUFFER_ID: return store(found.id);
  case CU_POINTER_ATTRIBUTE_IS_MANAGED: return store(int{found.kind == MemoryKind::Managed});
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return store(found.device);
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return store(found.address);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return store(found.bytes);
  case CU_POINTER_ATTRIBUTE_MAPPED: return store(true);
  case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return store(found.pool.get());
  case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    return store(int{found.synchronizesCopies || found.kind == MemoryKind::Managed});
  case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    return store(found.kind == MemoryKind::Device && found.origin == Allocation::Origin::Program);
  case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    return store(found.pool                                   ? unsigned{found.pool->handleTypes()}
                 : found.origin == Allocation::Origin::Mapped ? found.flags
                                                              : 0);
  case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
    return store(found.isWritable   ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE
                 : found.isReadable ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                                    : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
  case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
  case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return store(false);
  case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
  case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
  case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
  case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: unsupported("this attribute");
  default: refuse(cudaErrorInvalidValue);
  }
}

} // namespace

void cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto allocation = system().memory().find(addressOf(pointer));
  const MemoryKind kind = allocation ? allocation->kind : MemoryKind::Pinned;
  // Field by field, since CUDA 12's structure ends after these.
  out(attributes).type = !allocation                   ? cudaMemoryTypeUnregistered
                         : kind == MemoryKind::Device  ? cudaMemoryTypeDevice
                         : kind == MemoryKind::Managed ? cudaMemoryTypeManaged
                                                       : cudaMemoryTypeHost;
  attributes->device = allocation ? static_cast<int>(allocation->device) : cudaInvalidDeviceId;
  attributes->devicePointer = allocation ? const_cast<void*>(pointer) : nullptr;
  attributes->hostPointer = kind != MemoryKind::Device ? const_cast<void*>(pointer) : nullptr;
}

void cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  const auto allocation = system().memory().find(address);
  require(allocation && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER ||
                         allocation->kind != MemoryKind::Device));
  storeAttribute(data, attribute, address, allocation);
}

void cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                            CUdeviceptr address) {
  require(count && attributes && data);
  const auto allocation = system().memory().find(address);
  for (unsigned i = 0; i < count; i++) storeAttribute(data[i], attributes[i], address, allocation);
}

void cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const auto allocation = system().memory().find(address);
  require(allocation && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
  system().memory().change(allocation->address,
                           [wanted = in(static_cast<const bool*>(value))](Allocation& own) {
                             own.synchronizesCopies = wanted;
                           });
}

void cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  currentContext();
  if (!base && !bytes) return;
  const auto allocation = system().memory().find(address);
  require(allocation.has_value(), cudaErrorSymbolNotFound);
  setIfAsked(base, allocation->address);
  setIfAsked(bytes, allocation->bytes);
}

} // namespace heddle::cuda::api
