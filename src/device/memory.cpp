#include "device/memory.h"

#include "device/deadlock.h"
#include "device/failure.h"
#include "device/host_memory.h"
#include "device/mapping.h"
#include "device/observer.h"
#include "device/pool.h"
#include "device/system.h"
#include "support/bits.h"

#include <unistd.h>

#include <algorithm>

namespace heddle::device {
namespace {

using Ranges = std::vector<jit::AddressRange>;

Ranges merged(Ranges ranges) {
  std::ranges::sort(ranges, {}, &jit::AddressRange::begin);
  Ranges runs;
  for (const jit::AddressRange& range : ranges) {
    if (!runs.empty() && range.begin <= runs.back().end)
      runs.back().end = std::max(runs.back().end, range.end);
    else
      runs.push_back(range);
  }
  return runs;
}

uint64_t hostMemoryBytes() {
  static const uint64_t bytes = sysconf(_SC_PHYS_PAGES) * hostPageBytes;
  return bytes;
}

/// What an allocation takes of its arena.
uint64_t footprint(const Allocation& allocation) {
  const uint64_t bytes = allocation.bytes;
  return std::max(bytes, bytes + (Observer::current ? Observer::current->gapAfter(allocation) : 0));
}

} // namespace

ReachMap::ReachMap(Ranges readable, Ranges writable)
    : readable_(merged(std::move(readable))), writable_(merged(std::move(writable))) {}

std::optional<jit::AddressRange> ReachMap::find(uint64_t address, bool forWriting) const {
  const Ranges& runs = forWriting ? writable_ : readable_;
  const auto run = std::ranges::upper_bound(runs, address, {}, &jit::AddressRange::end);
  if (run == runs.end() || run->begin > address) return std::nullopt;
  return *run;
}

Memory::Memory(unsigned devices, uint64_t bytesPerDevice) : bytesPerDevice_(bytesPerDevice) {
  // Pinned and managed memory lie beside the device's own, where 32-bit code can reach them.
  for (unsigned i = 0; i < devices; i++)
    devices_.push_back(std::make_unique<PerDevice>(2 * (bytesPerDevice + hostMemoryBytes())));
}

uint64_t Memory::allocate(Allocation request) {
  const std::lock_guard lock(mutex_);
  const uint64_t onDevice = bytesPerDevice_ - devices_[request.device]->chargedBytes;
  const uint64_t limit = (request.kind == MemoryKind::Pinned ? 0 : onDevice) +
                         (request.kind == MemoryKind::Device ? 0 : hostMemoryBytes());
  Arena& arena = devices_[request.device]->arena;
  const uint64_t version = arena.version();
  const auto address = arena.allocate(footprint(request), request.kind, limit);
  require(address.has_value(), cudaErrorMemoryAllocation);
  watchHostMemory(arena.usedBytes(request.kind));
  if (arena.version() != version || (request.pool && devices_.size() > 1)) forgetReach();
  if (request.kind != MemoryKind::Device) DeadlockWatch::hasHostMemory = true;
  request.address = *address;
  request.id = ++lastId_;
  if (Observer::current) Observer::current->allocated(request);
  allocations_.emplace(*address, std::move(request));
  return *address;
}

bool Memory::adopt(Allocation allocation) {
  const std::lock_guard lock(mutex_);
  const uint64_t address = allocation.address;
  const auto next = allocations_.lower_bound(address);
  if (holder(address) || (next != allocations_.end() && next->first < allocation.end()))
    return false;
  allocation.id = ++lastId_;
  if (Observer::current) Observer::current->allocated(allocation);
  allocations_.emplace(address, std::move(allocation));
  adopted_.insert(address);
  forgetReach();
  return true;
}

void Memory::release(uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (const auto found = allocations_.find(address); found != allocations_.end()) erase(found);
}

void Memory::releaseAllOf(const Context& owner) {
  const std::lock_guard lock(mutex_);
  for (auto next = allocations_.begin(); next != allocations_.end();)
    next = next->second.owner == &owner ? erase(next) : std::next(next);
}

void Memory::change(uint64_t address, const std::function<void(Allocation&)>& edit) {
  const std::lock_guard lock(mutex_);
  edit(allocations_.at(address));
  forgetReach();
}

void Memory::charge(unsigned device, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  require(bytes <= unusedBytes(*devices_[device]), cudaErrorMemoryAllocation);
  devices_[device]->chargedBytes += bytes;
}

void Memory::refund(unsigned device, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  devices_[device]->chargedBytes -= bytes;
}

std::vector<Allocation> Memory::adoptedIn(uint64_t address, uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  std::vector<Allocation> found;
  for (auto next = adopted_.lower_bound(address); next != adopted_.end() && *next - address < bytes;
       ++next)
    found.push_back(allocations_.at(*next));
  return found;
}

std::optional<Allocation> Memory::find(uint64_t address) const {
  const std::lock_guard lock(mutex_);
  const Allocation* allocation = holder(address);
  return allocation ? std::optional(*allocation) : std::nullopt;
}

std::optional<MemoryKind> Memory::classify(uint64_t address, uint64_t bytes) const {
  require(address >= hostPageBytes && address + bytes >= address);
  const std::lock_guard lock(mutex_);
  const Allocation* first = holder(address);
  if (!first) {
    for (const auto& device : devices_) require(!device->arena.contains(address));
    return std::nullopt;
  }
  require(first->isReadable);
  for (const Allocation* last = first; last->end() < address + bytes;) {
    require(last->origin == Allocation::Origin::Mapped);
    last = holder(last->end());
    require(last && last->origin == Allocation::Origin::Mapped);
  }
  return first->kind;
}

int Memory::share(const Allocation& allocation) {
  require(allocation.isInArena());
  if (Observer::current) Observer::current->shared(allocation);
  const std::lock_guard lock(mutex_);
  DeadlockWatch::sharesMemory = true;
  const auto file = devices_[allocation.device]->arena.share(allocation.address, allocation.bytes);
  require(file.has_value(), cudaErrorMemoryAllocation);
  return *file;
}

bool Memory::setPeerAccess(unsigned device, unsigned peer, bool allowed) {
  const std::lock_guard lock(mutex_);
  forgetReach();
  std::set<unsigned>& peers = devices_[device]->peers;
  return allowed ? peers.insert(peer).second : peers.erase(peer) > 0;
}

void Memory::poolAccessChanged() {
  const std::lock_guard lock(mutex_);
  forgetReach();
}

std::shared_ptr<const ReachMap> Memory::reachMap(unsigned device) {
  const std::lock_guard lock(mutex_);
  PerDevice& own = *devices_[device];
  if (own.reach) return own.reach;

  Ranges readable;
  for (unsigned other = 0; other < devices_.size(); other++)
    for (const auto& [address, segment] : devices_[other]->arena.segments())
      if (other == device || segment.kind != MemoryKind::Device || own.peers.contains(other))
        readable.push_back({address, address + segment.bytes});
  if (devices_.size() > 1)
    for (const auto& [address, allocation] : allocations_)
      if (allocation.pool && allocation.pool->isOpenTo(device))
        readable.push_back({address, allocation.end()});
  Ranges writable = readable;
  for (const uint64_t address : adopted_) {
    const Allocation& allocation = allocations_.at(address);
    const jit::AddressRange pages{address / hostPageBytes * hostPageBytes,
                                  roundUp(allocation.end(), hostPageBytes)};
    if (allocation.isReadable) readable.push_back(pages);
    if (allocation.isWritable) writable.push_back(pages);
  }
  own.reach = std::make_shared<ReachMap>(std::move(readable), std::move(writable));
  return own.reach;
}

uint64_t Memory::freeBytes(unsigned device) const {
  const std::lock_guard lock(mutex_);
  return unusedBytes(*devices_[device]);
}

uint64_t Memory::unusedBytes(const PerDevice& device) const {
  const uint64_t pages = bytesPerDevice_ / Arena::pageBytes * Arena::pageBytes;
  return pages - device.arena.usedBytes(MemoryKind::Device) - device.chargedBytes;
}

const Allocation* Memory::holder(uint64_t address) const {
  const auto next = allocations_.upper_bound(address);
  if (next == allocations_.begin()) return nullptr;
  const Allocation& allocation = std::prev(next)->second;
  return address < allocation.end() ? &allocation : nullptr;
}

Memory::Allocations::iterator Memory::erase(Allocations::iterator position) {
  const Allocation& allocation = position->second;
  const auto reuse = [&](const Allocation& freed) {
    Arena& arena = devices_[freed.device]->arena;
    const uint64_t version = arena.version();
    if (freed.isInArena()) arena.free(freed.address, footprint(freed), freed.kind);
    if (arena.version() != version) forgetReach();
  };
  if (Observer::current)
    std::ranges::for_each(Observer::current->released(allocation), reuse);
  else
    reuse(allocation);
  if (adopted_.erase(allocation.address)) forgetReach();
  return allocations_.erase(position);
}

void Memory::forgetReach() {
  for (const auto& device : devices_) device->reach = nullptr;
}

Buffer::Buffer(unsigned device, uint64_t bytes, MemoryKind kind)
    : address_(System::get().memory().allocate({.bytes = std::max<uint64_t>(bytes, 1),
                                                .kind = kind,
                                                .origin = Allocation::Origin::Internal,
                                                .device = device})) {}

Buffer::~Buffer() {
  if (System* system = System::existing()) system->memory().release(address_);
}

} // namespace heddle::device
