#pragma once

#include "device/memory.h"

#include <deque>

namespace heddle::device {

/// The memory behind a kernel's `malloc` and `free`. Safe on any thread.
class Heap {
public:
  Heap(unsigned device, uint64_t bytes);

  /// Returns 0 if there is no room. `alignment` is a power of two.
  uint64_t allocate(uint64_t bytes, uint64_t alignment = minimumAlignment);
  /// Returns false if `address` is neither null nor one that is allocated.
  bool free(uint64_t address);

private:
  static constexpr uint64_t minimumAlignment = 16;

  struct Block {
    jit::AddressRange range;
    uint64_t countedBytes; ///< Without its gap.
  };

  const uint64_t bytes_;
  uint64_t usedBytes_ = 0;
  const Buffer buffer_;
  std::mutex mutex_;
  RangeAllocator space_;
  std::map<uint64_t, Block> blocks_;    ///< By the address handed out.
  std::deque<jit::AddressRange> freed_; ///< Under an observer, kept from use while there is room.
};

} // namespace heddle::device
