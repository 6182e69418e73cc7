#pragma once

#include "assembler/body.h"
#include "ir/analysis/loops.h"

namespace heddle::assembler {

/// How many instructions away the next read of each virtual register of one file is, across
/// blocks. See Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs".
class NextUses {
public:
  static constexpr uint32_t never = ~0U;
  /// Added on leaving a loop, so that what the loop itself reads comes first.
  static constexpr uint32_t loopExit = 100'000;

  NextUses(const Body& body, File file, const ir::Liveness& liveness, const ir::LoopForest& forest);

  /// Moves to the start of `block`, after its phis.
  void enter(ir::BlockId block);
  /// Moves past one operand. An instruction's uses come before its results.
  void pass(ir::Value value);
  /// As a position in the block, or beyond its end.
  uint32_t of(ir::Value value) const {
    return stamps_[value.id] == stamp_ ? next_[value.id] : never;
  }

private:
  void set(ir::Value value, uint32_t position);

  const Body& body_;
  const File file_;
  const ir::Liveness& liveness_;
  const ir::LoopForest& forest_;
  std::vector<std::vector<uint32_t>> atEntry_; ///< For each of `Liveness::in`.
  std::vector<uint32_t> next_, stamps_;
  std::vector<uint32_t> later_; ///< For each operand still ahead, last first: the read after it.
  uint32_t stamp_ = 0;
};

} // namespace heddle::assembler
