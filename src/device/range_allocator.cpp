#include "device/range_allocator.h"

namespace heddle::device {

void RangeAllocator::give(uint64_t address, uint64_t bytes) {
  if (const auto after = bytesAt_.find(address + bytes); after != bytesAt_.end()) {
    bytes += after->second;
    erase(after->first);
  }
  if (const auto next = bytesAt_.lower_bound(address); next != bytesAt_.begin()) {
    const auto [start, size] = *std::prev(next);
    if (start + size == address) {
      erase(start);
      address = start;
      bytes += size;
    }
  }
  insert(address, bytes);
}

std::optional<uint64_t> RangeAllocator::take(uint64_t bytes) {
  const auto best = bySize_.lower_bound({bytes, 0});
  if (best == bySize_.end()) return std::nullopt;
  const uint64_t address = best->second;
  takeAt(address, bytes);
  return address;
}

bool RangeAllocator::isFree(uint64_t address, uint64_t bytes) const {
  const auto next = bytesAt_.upper_bound(address);
  if (next == bytesAt_.begin()) return false;
  const auto [start, size] = *std::prev(next);
  return address + bytes <= start + size;
}

void RangeAllocator::takeAt(uint64_t address, uint64_t bytes) {
  const auto [start, size] = *std::prev(bytesAt_.upper_bound(address));
  erase(start);
  insert(start, address - start);
  insert(address + bytes, start + size - (address + bytes));
}

void RangeAllocator::insert(uint64_t address, uint64_t bytes) {
  if (!bytes) return;
  bytesAt_.emplace(address, bytes);
  bySize_.emplace(bytes, address);
}

void RangeAllocator::erase(uint64_t address) {
  bySize_.erase({bytesAt_.extract(address).mapped(), address});
}

} // namespace heddle::device
