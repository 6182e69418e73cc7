#pragma once

#include "jit/runtime/block_state.h"

namespace heddle::jit {

/// Memory as one thread sees it, with every access checked. Failures throw `Fault`.
class ThreadMemory : public Thread {
public:
  /// Machine code for 1.x has `isNarrow` addresses, of 32 bits, whatever the size of its pointers.
  ThreadMemory(BlockState& state, uint32_t group, unsigned lane, bool isNarrow = false)
      : state_(state), group_(group), lane_(lane), isNarrow_(isNarrow) {}

  enum class Use : uint8_t { Read, Write, Atomic };

  /// The host address of some bytes, or null if they are local memory that `copyLocal` must reach.
  /// Leaves what it learns in `range`, for compiled code.
  std::byte* locate(ir::Space space, uint64_t address, size_t bytes, Use use,
                    CheckedRange& range) const;
  void copyLocal(uint64_t genericAddress, std::byte* data, size_t bytes, Use use) const;
  [[noreturn]] void refuse(Fault::Kind kind, ir::Space space, uint64_t address, size_t bytes,
                           Use use) const;

  Dim3 block() const override { return state_.block(); }
  Dim3 thread() const override { return state_.threadAt(group_, lane_); }
  void read(uint64_t address, void* into, size_t bytes) const override;
  void write(uint64_t address, const void* from, size_t bytes) const override;

private:
  std::span<std::byte> memoryOf(ir::Space space) const;
  /// The space whose window holds a generic address, or else `Global`.
  ir::Space spaceAt(uint64_t address) const;
  uint64_t window(ir::Space space) const {
    return windowOf(space, state_.program().layout().addressBits);
  }

  BlockState& state_;
  uint32_t group_;
  unsigned lane_;
  bool isNarrow_;
};

} // namespace heddle::jit
