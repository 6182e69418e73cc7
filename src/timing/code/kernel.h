#pragma once

#include "assembler/cubin.h"
#include "ir/kernel.h"
#include "record/options.h"
#include "record/profile.h"
#include "timing/code/decoded.h"

#include <span>

namespace heddle::timing {

/// A kernel's machine code, with all that it calls, made ready for timing on one board.
class Kernel {
public:
  /// `index` is the kernel's among the cubin's functions. Throws `Error`.
  Kernel(assembler::Cubin cubin, uint32_t index, const arch::Board& board, record::Ideals ideals);

  std::span<const uint16_t> waits(const Decoded& instruction) const {
    return {slotLists_.data() + instruction.firstSlot, instruction.waitCount};
  }
  std::span<const uint16_t> sets(const Decoded& instruction) const {
    return {slotLists_.data() + instruction.firstSlot + instruction.waitCount,
            instruction.setCount};
  }
  /// Such as "app.cu:12".
  std::string placeOf(const Decoded& instruction) const;

  std::vector<Decoded> instructions;
  std::vector<Access> accesses;
  uint32_t slotCount = 0;
  assembler::Usage usage;
  /// Without the name that the user knows, or any counters.
  record::Kernel listing;
  /// What the JIT runs: the same code with probes.
  ir::Kernel probed;

private:
  void list(const assembler::Code& code, std::span<const Decoded> decoded);

  std::vector<uint16_t> slotLists_;
};

} // namespace heddle::timing
