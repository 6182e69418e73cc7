// What is known of an address, and advice about managed memory, which has nowhere to migrate to.
#include "cuda/entry.h"

#include <cstring>

namespace heddle::cuda::api {
namespace {

using device::Allocation;
using device::MemoryKind;

/// The advice given for ranges of managed memory, kept to be read back.
class Advice {
public:
  void set(cudaMemRangeAttribute attribute, const void* pointer, size_t bytes, int value) {
    const Record record{allocationOf(pointer, bytes), addressOf(pointer) + bytes, value};
    const std::lock_guard lock(mutex_);
    Records& records = records_[attribute];
    records.erase(records.lower_bound(addressOf(pointer)), records.lower_bound(record.end));
    records[addressOf(pointer)] = record;
  }

  int get(cudaMemRangeAttribute attribute, const void* pointer, size_t bytes, int otherwise) {
    const uint64_t allocation = allocationOf(pointer, bytes);
    const std::lock_guard lock(mutex_);
    const Records& records = records_[attribute];
    const auto next = records.upper_bound(addressOf(pointer));
    if (next == records.begin()) return otherwise;
    const Record& record = std::prev(next)->second;
    const bool applies =
        record.allocation == allocation && addressOf(pointer) + bytes <= record.end;
    return applies ? record.value : otherwise;
  }

private:
  struct Record {
    uint64_t allocation, end;
    int value;
  };
  using Records = std::map<uint64_t, Record>; ///< By address.

  static uint64_t allocationOf(const void* pointer, size_t bytes) {
    const auto allocation = system().memory().find(addressOf(pointer));
    require(bytes && allocation && allocation->kind == MemoryKind::Managed &&
            allocation->holds(addressOf(pointer), bytes));
    return allocation->id;
  }

  std::mutex mutex_;
  std::map<cudaMemRangeAttribute, Records> records_;
};

Advice& advice() {
  static auto& all = *new Advice;
  return all;
}

int deviceId(cudaMemLocation location) {
  require(location.type != cudaMemLocationTypeInvalid);
  if (location.type != cudaMemLocationTypeDevice) return cudaCpuDeviceId;
  return static_cast<int>(system().device(location.id).ordinal());
}

cudaMemLocation locationOf(int id) {
  if (id == cudaInvalidDeviceId) return {cudaMemLocationTypeInvalid, id};
  return {id == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, id};
}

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
  default: unsupported("this attribute");
  }
}

} // namespace

void cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  currentContext();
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
  require(allocation.has_value());
  storeAttribute(data, attribute, address, allocation);
}

void cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data,
                            CUdeviceptr address) {
  require(attributes && data);
  const auto allocation = system().memory().find(address);
  for (unsigned i = 0; i < count; i++) storeAttribute(data[i], attributes[i], address, allocation);
}

void cuMemGetAddressRange_v2(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  currentContext();
  const auto allocation = system().memory().find(address);
  require(allocation.has_value(), cudaErrorSymbolNotFound);
  setIfAsked(base, allocation->address);
  setIfAsked(bytes, allocation->bytes);
}

void cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location,
                          unsigned flags, cudaStream_t stream) {
  streamOf(stream);
  require(flags == 0);
  advice().set(cudaMemRangeAttributeLastPrefetchLocation, pointer, bytes, deviceId(location));
}

void cudaMemPrefetchAsync12(const void* pointer, size_t bytes, int device, cudaStream_t stream) {
  api::cudaMemPrefetchAsync(pointer, bytes, locationOf(device), 0, stream);
}

void cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise what,
                   cudaMemLocation location) {
  currentContext();
  require(what >= cudaMemAdviseSetReadMostly && what <= cudaMemAdviseUnsetAccessedBy);
  // Each attribute has one piece of advice that sets it, and then one that unsets it.
  const auto attribute = static_cast<cudaMemRangeAttribute>((what + 1) / 2);
  const bool sets = what % 2;
  if (attribute == cudaMemRangeAttributeReadMostly)
    advice().set(attribute, pointer, bytes, sets);
  else
    advice().set(attribute, pointer, bytes, sets ? deviceId(location) : cudaInvalidDeviceId);
}

void cudaMemAdvise12(const void* pointer, size_t bytes, cudaMemoryAdvise what, int device) {
  api::cudaMemAdvise(pointer, bytes, what, locationOf(device));
}

void cudaMemRangeGetAttribute(void* data, size_t dataBytes, cudaMemRangeAttribute attribute,
                              const void* pointer, size_t bytes) {
  currentContext();
  require(data && dataBytes && dataBytes % sizeof(int) == 0);
  const std::span values(static_cast<int*>(data), dataBytes / sizeof(int));
  const auto device = [&](cudaMemRangeAttribute which) {
    return advice().get(which, pointer, bytes, cudaInvalidDeviceId);
  };
  const int preferred = device(cudaMemRangeAttributePreferredLocation);
  const int prefetched = device(cudaMemRangeAttributeLastPrefetchLocation);
  std::fill(values.begin(), values.end(), cudaInvalidDeviceId);
  switch (attribute) {
  case cudaMemRangeAttributeReadMostly: values[0] = device(attribute) == 1; break;
  case cudaMemRangeAttributeAccessedBy: values[0] = device(attribute); break;
  case cudaMemRangeAttributePreferredLocation:
  case cudaMemRangeAttributePreferredLocationId: values[0] = preferred; break;
  case cudaMemRangeAttributePreferredLocationType: values[0] = locationOf(preferred).type; break;
  case cudaMemRangeAttributeLastPrefetchLocation:
  case cudaMemRangeAttributeLastPrefetchLocationId: values[0] = prefetched; break;
  case cudaMemRangeAttributeLastPrefetchLocationType:
    values[0] = locationOf(prefetched).type;
    break;
  default: refuse(cudaErrorInvalidValue);
  }
}

void cudaMemRangeGetAttributes(void** data, size_t* dataBytes, cudaMemRangeAttribute* attributes,
                               size_t count, const void* pointer, size_t bytes) {
  require(data && dataBytes && attributes);
  for (size_t i = 0; i < count; i++)
    api::cudaMemRangeGetAttribute(data[i], dataBytes[i], attributes[i], pointer, bytes);
}

void cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t bytes, unsigned flags) {
  streamOf(stream);
  require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
          flags == cudaMemAttachSingle);
  const auto allocation = system().memory().find(addressOf(pointer));
  require(allocation && allocation->kind == MemoryKind::Managed &&
          (bytes == 0 || bytes == allocation->bytes));
}

} // namespace heddle::cuda::api
