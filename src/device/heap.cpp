#include "device/heap.h"

#include "support/bits.h"

namespace heddle::device {

Heap::Heap(unsigned device, uint64_t bytes)
    : bytes_(roundUp(bytes, minimumAlignment)), buffer_(device, bytes_) {
  space_.give(buffer_.address(), bytes_);
}

uint64_t Heap::allocate(uint64_t bytes, uint64_t alignment) {
  if (bytes > bytes_ || alignment > bytes_) return 0;
  alignment = std::max(alignment, minimumAlignment);
  bytes = roundUp(std::max<uint64_t>(bytes, 1), minimumAlignment) + alignment - minimumAlignment;
  const std::lock_guard lock(mutex_);
  const auto start = space_.take(bytes);
  if (!start) return 0;
  const uint64_t address = roundUp(*start, alignment);
  blocks_[address] = {*start, *start + bytes};
  return address;
}

bool Heap::free(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto block = blocks_.extract(address);
  if (block) space_.give(block.mapped().begin, block.mapped().end - block.mapped().begin);
  return block || !address;
}

} // namespace heddle::device
