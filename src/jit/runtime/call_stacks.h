#pragma once

#include "jit/runtime/block_state.h"

namespace heddle::jit {

/// One warp's slots, as the scheduler reads and writes them.
class WarpSlots {
public:
  WarpSlots(const BlockState& state, uint32_t warp)
      : slots_(state.program().tables().slots),
        memory_(state.slots + size_t{state.program().layout().groupSlotBytes} * warp) {}

  uint64_t get(uint32_t slot, unsigned lane) const;
  void set(uint32_t slot, unsigned lane, uint64_t value) const;
  /// Between two slots of 64 bits.
  void copyWords(uint32_t to, uint32_t from, uint32_t lanes) const;

private:
  std::span<const Slot> slots_;
  std::byte* memory_;
};

/// The calls that each thread of a block is inside, for those that were not inlined.
class CallStacks {
public:
  void reset(size_t threads);

  /// These give the region where the thread goes on. `enter` throws `Fault`.
  uint32_t enter(const BlockState& state, uint32_t warp, unsigned lane, const Exit& call);
  uint32_t leave(const BlockState& state, uint32_t warp, unsigned lane);

private:
  struct Frame {
    const Exit* call;
    uint32_t end; ///< Of the callee's frame in local memory.
  };
  struct Stack {
    std::vector<Frame> frames;
    std::vector<uint64_t> saved;
  };
  std::vector<Stack> stacks_;
};

} // namespace heddle::jit
