#include "device/heap.h"

#include "device/observer.h"
#include "support/bits.h"

namespace heddle::device {
namespace {

/// An observer needs gaps between the blocks, which do not count against the heap's size.
uint64_t withGaps(uint64_t bytes, uint64_t mostGaps) {
  return bytes + (Observer::current ? std::min(bytes, mostGaps) : 0);
}

} // namespace

Heap::Heap(unsigned device, uint64_t bytes)
    : bytes_(roundUp(bytes, minimumAlignment)), buffer_(device, withGaps(bytes_, 1 << 30)) {
  space_.give(buffer_.address(), withGaps(bytes_, 1 << 30));
}

uint64_t Heap::allocate(uint64_t bytes, uint64_t alignment) {
  if (bytes > bytes_ || alignment > bytes_) return 0;
  alignment = std::max(alignment, minimumAlignment);
  bytes = roundUp(std::max<uint64_t>(bytes, 1), minimumAlignment) + alignment - minimumAlignment;
  const std::lock_guard lock(mutex_);
  if (bytes > bytes_ - usedBytes_) return 0;
  const uint64_t taken = withGaps(bytes, 1024);
  std::optional<uint64_t> start;
  for (; !(start = space_.take(taken)); freed_.pop_front()) {
    if (freed_.empty()) return 0;
    space_.give(freed_.front().begin, freed_.front().end - freed_.front().begin);
  }
  const uint64_t address = roundUp(*start, alignment);
  blocks_[address] = {{*start, *start + taken}, bytes};
  usedBytes_ += bytes;
  return address;
}

bool Heap::free(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto block = blocks_.extract(address);
  if (!block) return !address;
  const auto [range, countedBytes] = block.mapped();
  usedBytes_ -= countedBytes;
  if (Observer::current)
    freed_.push_back(range);
  else
    space_.give(range.begin, range.end - range.begin);
  return true;
}

} // namespace heddle::device
