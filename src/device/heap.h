#pragma once

#include "device/memory.h"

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

  const uint64_t bytes_;
  const Buffer buffer_;
  std::mutex mutex_;
  RangeAllocator space_;
  std::map<uint64_t, jit::AddressRange> blocks_; ///< By the address handed out.
};

} // namespace heddle::device
