// Memory, events and pools shared with other processes, which open the exporter's file in /proc.
#include "cuda/entry.h"
#include "device/event.h"
#include "device/mapping.h"
#include "device/pool.h"
#include "jit/runtime/atomics_gate.h"
#include "support/bits.h"
#include "support/error.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>

namespace heddle::cuda::api {
namespace {

using device::Allocation;
using device::Event;
using device::hostPageBytes;

/// What all the kinds of handle hold.
struct Ticket {
  static constexpr uint64_t currentFormat = 0x31'6370'4964'6548; // "HedIpc1"

  uint64_t format = currentFormat;
  int32_t process, file;
  uint64_t offset, bytes;
  uint64_t unused[4] = {};
};

Ticket exportMemory(const Allocation& allocation) {
  jit::AtomicsGate::stayShared();
  currentContext().synchronize();
  device::Memory& memory = system().memory();
  return {.process = getpid(),
          .file = memory.share(allocation),
          .offset = allocation.address - memory.base(allocation.device),
          .bytes = allocation.bytes};
}

uint64_t mappedBytes(uint64_t address, uint64_t bytes) {
  return roundUp(address % hostPageBytes + bytes, hostPageBytes);
}

uint64_t map(const Ticket& ticket) {
  require(ticket.format == Ticket::currentFormat);
  require(ticket.process != getpid(), cudaErrorDeviceUninitialized);
  const std::string path = fmt::format("/proc/{}/fd/{}", ticket.process, ticket.file);
  const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  require(static_cast<bool>(file), cudaErrorInvalidResourceHandle);
  const uint64_t skipped = ticket.offset % hostPageBytes,
                 bytes = mappedBytes(skipped, ticket.bytes);
  const auto start = device::reserveAddresses(bytes, hostPageBytes);
  require(start && device::mapFile(*start, bytes, file.number(), ticket.offset - skipped),
          cudaErrorMemoryAllocation);
  return *start + skipped;
}

void unmap(uint64_t address, uint64_t bytes) {
  device::releaseAddresses(address - address % hostPageBytes, mappedBytes(address, bytes));
}

void* importMemory(const Ticket& ticket) {
  const device::Context& context = currentContext();
  const uint64_t address = map(ticket);
  jit::AtomicsGate::stayShared();
  system().memory().adopt({.address = address,
                           .bytes = ticket.bytes,
                           .origin = Allocation::Origin::Imported,
                           .device = context.device().ordinal(),
                           .owner = &context});
  return pointerTo(address);
}

Allocation allocationAround(const void* pointer, Allocation::Origin origin) {
  const auto allocation = system().memory().find(addressOf(pointer));
  require(allocation && allocation->origin == origin &&
          allocation->kind == device::MemoryKind::Device);
  return *allocation;
}

} // namespace

void cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* pointer) {
  out(handle) = std::bit_cast<cudaIpcMemHandle_t>(
      exportMemory(allocationAround(pointer, Allocation::Origin::Program)));
}

void cudaIpcOpenMemHandle(void** pointer, cudaIpcMemHandle_t handle, unsigned flags) {
  require(pointer && flags <= cudaIpcMemLazyEnablePeerAccess);
  *pointer = importMemory(std::bit_cast<Ticket>(handle));
}

void cudaIpcCloseMemHandle(void* pointer) {
  const Allocation allocation = allocationAround(pointer, Allocation::Origin::Imported);
  currentContext().drain();
  system().memory().release(allocation.address);
  unmap(allocation.address, allocation.bytes);
}

void cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t source) {
  require(handle && source);
  const auto event = lookUp<Event>(source);
  require(event->flags() & cudaEventInterprocess, cudaErrorInvalidResourceHandle);
  if (!event->counters()) {
    const auto buffer = std::make_shared<device::Buffer>(
        event->context().device().ordinal(), sizeof(Event::Counters), device::MemoryKind::Pinned);
    event->share({buffer, new (pointerTo(buffer->address())) Event::Counters});
  }
  const auto allocation = system().memory().find(addressOf(event->counters().get()));
  require(allocation.has_value(), cudaErrorInvalidResourceHandle);
  out(handle) = std::bit_cast<cudaIpcEventHandle_t>(exportMemory(*allocation));
}

void cudaIpcOpenEventHandle(cudaEvent_t* event, cudaIpcEventHandle_t handle) {
  currentContext();
  require(event != nullptr);
  require(std::bit_cast<Ticket>(handle).format == Ticket::currentFormat,
          cudaErrorMapBufferObjectFailed);
  const std::shared_ptr<Event::Counters> counters(
      pointerTo<Event::Counters>(map(std::bit_cast<Ticket>(handle))),
      [](Event::Counters* mapped) { unmap(addressOf(mapped), sizeof *mapped); });
  api::cudaEventCreateWithFlags(event, cudaEventInterprocess | cudaEventDisableTiming);
  lookUp<Event>(*event)->share(counters);
}

/// Each exported pointer says all that its importer needs, so a pool's own file is empty.
void cudaMemPoolExportToShareableHandle(void* shareable, cudaMemPool_t pool,
                                        cudaMemAllocationHandleType type, unsigned flags) {
  require(lookUp<device::Pool>(pool, cudaErrorInvalidValue)->handleTypes() == type);
  require(shareable && type == cudaMemHandleTypePosixFileDescriptor && flags == 0);
  *static_cast<int*>(shareable) = dup(Descriptor::inMemory("heddle-pool").number());
}

void cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* shareable,
                                          cudaMemAllocationHandleType type, unsigned flags) {
  require(pool && type == cudaMemHandleTypePosixFileDescriptor && flags == 0 &&
          fcntl(static_cast<int>(addressOf(shareable)), F_GETFD) >= 0);
  *pool = publish<cudaMemPool_t>(std::make_shared<device::Pool>(currentDevice().ordinal()));
}

void cudaMemPoolExportPointer(cudaMemPoolPtrExportData* data, void* pointer) {
  const Allocation allocation = allocationAround(pointer, Allocation::Origin::Pool);
  require(allocation.pool->handleTypes() != cudaMemHandleTypeNone);
  out(data) = std::bit_cast<cudaMemPoolPtrExportData>(exportMemory(allocation));
}

void cudaMemPoolImportPointer(void** pointer, cudaMemPool_t pool, cudaMemPoolPtrExportData* data) {
  lookUp<device::Pool>(pool, cudaErrorInvalidValue);
  require(pointer != nullptr);
  *pointer = importMemory(std::bit_cast<Ticket>(in(data)));
}

} // namespace heddle::cuda::api
