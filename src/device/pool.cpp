#include "device/pool.h"

#include "device/observer.h"
#include "device/system.h"
#include "support/bits.h"

namespace heddle::device {
namespace {

/// CUDA's pools grow in steps of this size.
constexpr uint64_t reservationUnit = 32 << 20;

/// The pools that keep blocks.
struct Keepers {
  std::mutex mutex;
  std::set<std::shared_ptr<Pool>> pools;
  std::atomic<bool> any = false;
};

Keepers& keepers() {
  static auto& all = *new Keepers;
  return all;
}

} // namespace

bool Pool::Block::isIdle() const { return !isOutstanding(freed); }

Pool::Pool(unsigned device, MemoryKind kind, uint64_t maxBytes,
           cudaMemAllocationHandleType handleTypes)
    : device_(device), kind_(kind), maxBytes_(maxBytes), handleTypes_(handleTypes),
      openDevices_(kind == MemoryKind::Device    ? 1ULL << device
                   : kind == MemoryKind::Managed ? ~0ULL
                                                 : 0) {}

void Pool::setOpenTo(unsigned device, bool isOpen) {
  if (isOpen)
    openDevices_ |= 1ULL << device;
  else
    openDevices_ &= ~(1ULL << device);
  System::get().memory().poolAccessChanged();
}

uint64_t Pool::allocate(uint64_t bytes, const Stream& stream) {
  Memory& memory = System::get().memory();
  const std::lock_guard lock(mutex_);
  require(!maxBytes_ || bytes <= maxBytes_ - usedBytes_, cudaErrorMemoryAllocation);

  // An observer tells blocks apart by their addresses.
  if (Observer::current) trimLocked(0);
  // A block is reused only for a request of much its size.
  const auto end = kept_.upper_bound(std::max(bytes, bytes + bytes / 4));
  auto block = Observer::current ? end : kept_.lower_bound(bytes);
  while (block != end && block->second.streamId != stream.id() && !block->second.isIdle()) ++block;

  uint64_t address = 0;
  if (block != end) {
    address = kept_.extract(block).mapped().address;
  } else {
    if (bytes > memory.freeBytes(device_)) trimLocked(0);
    address = memory.allocate({.bytes = bytes,
                               .kind = kind_,
                               .origin = Allocation::Origin::Pool,
                               .device = device_,
                               .pool = shared_from_this()});
    heldBytes_ += bytes;
  }
  used_[address] = bytes;
  usedBytes_ += bytes;
  for (const auto& [high, now] : {std::pair(cudaMemPoolAttrUsedMemHigh, usedBytes_),
                                  std::pair(cudaMemPoolAttrReservedMemHigh, reservedBytes())})
    attributes_[high] = std::max(attributes_[high], now);
  return address;
}

void Pool::free(const Allocation& allocation, Stream* stream) {
  const TaskPtr freed = stream ? stream->enqueue(Marker{}) : nullptr;
  {
    const std::lock_guard lock(mutex_);
    const auto block = used_.extract(allocation.address);
    require(!block.empty());
    if (Observer::current) Observer::current->dropped(allocation, freed.get());
    usedBytes_ -= block.mapped();
    kept_.insert({allocation.bytes, {allocation.address, stream ? stream->id() : 0, freed}});
  }
  const std::lock_guard lock(keepers().mutex);
  keepers().pools.insert(shared_from_this());
  keepers().any = true;
}

void Pool::trim(uint64_t keptBytes) {
  const std::lock_guard lock(mutex_);
  trimLocked(keptBytes);
}

void Pool::trimLocked(uint64_t keptBytes) {
  for (auto block = kept_.begin(); block != kept_.end() && heldBytes_ > keptBytes;) {
    if (!block->second.isIdle()) {
      ++block;
      continue;
    }
    System::get().memory().release(block->second.address);
    heldBytes_ -= block->first;
    block = kept_.erase(block);
  }
}

void Pool::trimAll() {
  if (!keepers().any) return;
  const std::lock_guard lock(keepers().mutex);
  std::erase_if(keepers().pools, [](const std::shared_ptr<Pool>& pool) {
    const std::lock_guard poolLock(pool->mutex_);
    pool->trimLocked(pool->attributes_[cudaMemPoolAttrReleaseThreshold]);
    return pool->kept_.empty();
  });
  keepers().any = !keepers().pools.empty();
}

uint64_t Pool::reservedBytes() const { return roundUp(heldBytes_, reservationUnit); }

uint64_t Pool::attribute(cudaMemPoolAttr which) const {
  require(which > 0 && static_cast<size_t>(which) < attributes_.size());
  const std::lock_guard lock(mutex_);
  if (which == cudaMemPoolAttrUsedMemCurrent) return usedBytes_;
  if (which == cudaMemPoolAttrReservedMemCurrent) return reservedBytes();
  return attributes_[which];
}

void Pool::setAttribute(cudaMemPoolAttr which, uint64_t value) {
  const bool isHigh =
      which == cudaMemPoolAttrUsedMemHigh || which == cudaMemPoolAttrReservedMemHigh;
  require(isHigh ? value == 0 : which > 0 && which <= cudaMemPoolAttrReleaseThreshold);
  const std::lock_guard lock(mutex_);
  attributes_[which] = value;
}

} // namespace heddle::device
