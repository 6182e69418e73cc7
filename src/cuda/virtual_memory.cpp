// Addresses and memory that the program pairs up itself. The memory is a file of the host's, so
// that it can be mapped twice, or sent to another process.
#include "cuda/entry.h"
#include "device/mapping.h"
#include "jit/runtime/atomics_gate.h"
#include "support/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>

namespace heddle::cuda::api {
namespace {

using device::Allocation;

constexpr uint64_t granularity = device::Arena::pageBytes;

struct Physical {
  /// `payer` is the device whose memory it takes, unless it is the host's or another process's.
  Physical(Descriptor file, uint64_t bytes, const CUmemAllocationProp& properties,
           std::optional<unsigned> payer = {})
      : file(std::move(file)), bytes(bytes), properties(properties), payer(payer) {
    if (payer) system().memory().charge(*payer, bytes);
  }
  Physical(const Physical&) = delete;
  Physical& operator=(const Physical&) = delete;
  ~Physical() {
    if (payer) system().memory().refund(*payer, bytes);
  }

  const Descriptor file;
  const uint64_t bytes;
  const CUmemAllocationProp properties;
  const std::optional<unsigned> payer;
  std::atomic<int> references = 1;
};

struct AddressSpace {
  bool isReserved(uint64_t address, uint64_t bytes) const {
    const auto next = reservations.upper_bound(address);
    if (next == reservations.begin()) return false;
    const auto [start, size] = *std::prev(next);
    return address - start <= size && bytes <= size - (address - start);
  }

  std::mutex mutex;
  std::map<uint64_t, uint64_t> reservations; ///< Sizes by address.
  std::map<uint64_t, std::shared_ptr<Physical>> mappings;
};

AddressSpace& space() {
  static auto& all = *new AddressSpace;
  return all;
}

std::shared_ptr<Physical> physicalOf(CUmemGenericAllocationHandle handle) {
  return lookUp<Physical>(pointerTo(handle), cudaErrorInvalidValue);
}

CUmemGenericAllocationHandle handleOf(const std::shared_ptr<Physical>& physical) {
  return addressOf(publish<void*>(physical));
}

unsigned deviceOf(const CUmemAllocationProp& properties) {
  require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED);
  const bool isOnDevice = properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  return system().device(isOnDevice ? properties.location.id : 0).ordinal();
}

/// The mappings that fill a range exactly.
std::vector<Allocation> mappingsIn(CUdeviceptr address, size_t bytes) {
  const std::vector<Allocation> found = system().memory().adoptedIn(address, bytes);
  uint64_t end = address;
  for (const Allocation& mapping : found) {
    require(mapping.origin == Allocation::Origin::Mapped && mapping.address == end);
    end = mapping.end();
  }
  require(bytes && end == address + bytes);
  return found;
}

} // namespace

void cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                   CUmemAllocationGranularity_flags /*option*/) {
  in(properties);
  out(bytes) = granularity;
}

void cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment, CUdeviceptr hint,
                         unsigned long long flags) {
  system();
  require(address && bytes && bytes % granularity == 0 && std::popcount(alignment) <= 1 && !flags);
  const auto start = device::reserveAddresses(bytes, std::max(alignment, granularity), hint);
  require(start.has_value(), cudaErrorMemoryAllocation);
  const std::lock_guard lock(space().mutex);
  space().reservations[*address = *start] = bytes;
}

void cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  require(system().memory().adoptedIn(address, bytes).empty());
  const std::lock_guard lock(space().mutex);
  const auto found = space().reservations.find(address);
  require(found != space().reservations.end() && found->second == bytes);
  space().reservations.erase(found);
  device::releaseAddresses(address, bytes);
}

void cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                 const CUmemAllocationProp* properties, unsigned long long flags) {
  require(handle && bytes && bytes % granularity == 0 && !flags);
  const unsigned device = deviceOf(in(properties));
  const bool isOnDevice = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  if (properties->requestedHandleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    unsupported("handles other than file descriptors");
  Descriptor file = Descriptor::inMemory("heddle-memory");
  require(ftruncate(file.number(), static_cast<off_t>(bytes)) == 0, cudaErrorMemoryAllocation);
  *handle = handleOf(std::make_shared<Physical>(std::move(file), bytes, *properties,
                                                isOnDevice ? std::optional(device) : std::nullopt));
}

void cuMemRelease(CUmemGenericAllocationHandle handle) {
  if (--physicalOf(handle)->references == 0) retire(pointerTo(handle));
}

void cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* pointer) {
  const auto mapping = system().memory().find(addressOf(pointer));
  const std::lock_guard lock(space().mutex);
  require(handle && mapping && space().mappings.contains(mapping->address));
  const auto& physical = space().mappings[mapping->address];
  physical->references++;
  *handle = handleOf(physical);
}

void cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                            CUmemGenericAllocationHandle handle) {
  out(properties) = physicalOf(handle)->properties;
}

void cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
              unsigned long long flags) {
  const auto physical = physicalOf(handle);
  require(bytes && (address | bytes | offset) % granularity == 0 && !flags);
  require(offset == 0 && bytes <= physical->bytes, cudaErrorNotSupported);
  const bool isOnDevice = physical->properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  const std::lock_guard lock(space().mutex);
  require(space().isReserved(address, bytes));
  require(system().memory().adopt(
      {.address = address,
       .bytes = bytes,
       .kind = isOnDevice ? device::MemoryKind::Device : device::MemoryKind::Pinned,
       .origin = Allocation::Origin::Mapped,
       .device = deviceOf(physical->properties),
       .flags = physical->properties.requestedHandleTypes,
       .isReadable = false,
       .isWritable = false}));
  if (!device::mapFile(address, bytes, physical->file.number(), offset)) {
    system().memory().release(address);
    refuse(cudaErrorMemoryAllocation);
  }
  space().mappings[address] = physical;
}

void cuMemUnmap(CUdeviceptr address, size_t bytes) {
  if (const std::lock_guard lock(space().mutex);
      space().isReserved(address, bytes) && !system().memory().find(address) &&
      system().memory().adoptedIn(address, bytes).empty())
    return;
  for (const Allocation& mapping : mappingsIn(address, bytes)) {
    system().memory().release(mapping.address);
    const std::lock_guard lock(space().mutex);
    space().mappings.erase(mapping.address);
  }
  // Not inaccessible, since a kernel that is still running must not crash the host.
  device::mapZeros(address, bytes);
}

/// Access is the same for all devices.
void cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* list, size_t count) {
  require(list && count);
  unsigned flags = 0;
  for (const CUmemAccessDesc& access : std::span(list, count)) flags |= access.flags;
  for (const Allocation& mapping : mappingsIn(address, bytes))
    system().memory().change(mapping.address, [&](Allocation& own) {
      own.isReadable = flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
      own.isWritable = flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    });
}

void cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  const auto mapping = system().memory().find(address);
  require(location && mapping);
  out(flags) = mapping->isWritable   ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
               : mapping->isReadable ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                     : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void cuMemExportToShareableHandle(void* shareable, CUmemGenericAllocationHandle handle,
                                  CUmemAllocationHandleType type, unsigned long long flags) {
  const auto physical = physicalOf(handle);
  require(shareable && !flags && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
          physical->properties.requestedHandleTypes & type);
  jit::AtomicsGate::stayShared();
  const int copy = dup(physical->file.number());
  require(copy >= 0, cudaErrorOperatingSystem);
  *static_cast<int*>(shareable) = copy;
}

void cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* shareable,
                                    CUmemAllocationHandleType type) {
  system();
  require(handle && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  Descriptor file(fcntl(static_cast<int>(addressOf(shareable)), F_DUPFD_CLOEXEC, 0));
  const off_t bytes = lseek(file.number(), 0, SEEK_END);
  require(bytes > 0, cudaErrorUnknown);
  jit::AtomicsGate::stayShared();
  const CUmemAllocationProp properties{
      CU_MEM_ALLOCATION_TYPE_PINNED, type, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  *handle = handleOf(std::make_shared<Physical>(std::move(file), bytes, properties));
}

} // namespace heddle::cuda::api
