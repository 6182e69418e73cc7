#pragma once

#include "assembler/body.h"

namespace heddle::assembler {

/// Which value each register of one file holds at a point in a block, and which one a new value
/// should take so that the copies for phis come to nothing.
class RegisterFile {
public:
  static constexpr uint32_t none = ~0U;
  using Contents = std::vector<std::pair<ir::Value, uint32_t>>; ///< Sorted by value.

  RegisterFile(const Body& body, File file, uint32_t capacity);

  const std::vector<ir::Value>& holders() const { return holders_; }
  bool isFull() const { return held_ == holders_.size(); }
  /// The register of `value`, or `none`.
  uint32_t find(ir::Value value) const {
    const uint32_t index = lastHomes_[value.id];
    return index != none && holders_[index] == value ? index : none;
  }
  static uint32_t find(const Contents& contents, ir::Value value);
  Contents contents() const;

  void startBlock(ir::BlockId block);
  /// Takes `preferred` if that is free. There must be room.
  uint32_t assign(ir::Value value, uint32_t preferred = none);
  void release(ir::Value value);

private:
  bool isFree(uint32_t index) const { return index != none && !holders_[index]; }
  uint32_t choose(ir::Value value) const;
  void claim(uint32_t index, ir::Value phi);

  std::vector<ir::Value> holders_;
  uint32_t held_ = 0;
  ir::BlockId block_ = 0;
  // By value:
  std::vector<uint32_t> lastHomes_;   ///< Where it last was, or should go.
  std::vector<ir::Value> feeds_;      ///< The phi or tied result that it becomes.
  std::vector<ir::BlockId> lastEdge_; ///< Of a phi, 1 + its last predecessor.
  /// By register, the block before which some phi still wants it.
  std::vector<ir::BlockId> claimedUntil_;
};

} // namespace heddle::assembler
