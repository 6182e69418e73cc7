#pragma once

#include "assembler/body.h"

namespace heddle::assembler {

/// Which value each register of one file holds at a point in a block, and which one a new value
/// should take: first so that the copies for phis come to nothing, and then so that the words of a
/// pair or vector are aligned neighbours. Neither is a condition, so any free register will do.
class RegisterFile {
public:
  static constexpr uint32_t none = ~0U;
  using Contents = std::vector<std::pair<ir::Value, uint32_t>>; ///< Sorted by value.

  /// Its registers are numbered from 0, and are the file's from `first` on.
  RegisterFile(const Body& body, File file, uint32_t first, uint32_t capacity);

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
  /// The words of a wide operand.
  struct Tuple {
    std::vector<ir::Value> words;
    bool isPlaced = false;
  };

  void findTuples(const Body& body, const ir::Instruction& instruction);
  void placeTuple(ir::Value value);
  bool isWanted(uint32_t index) const { return claimedUntil_[index] > block_ || awaited_[index]; }
  bool isFree(uint32_t index) const { return index != none && !holders_[index]; }
  uint32_t preferredFor(ir::Value value) const;
  uint32_t choose(ir::Value value);
  void claim(uint32_t index, ir::Value phi);

  std::vector<ir::Value> holders_;
  std::vector<Tuple> tuples_{1};
  const uint32_t first_;
  uint32_t held_ = 0;
  ir::BlockId block_ = 0;
  // By value:
  std::vector<uint32_t> lastHomes_;   ///< Where it last was, or should go.
  std::vector<ir::Value> feeds_;      ///< The phi or tied result that it becomes.
  std::vector<ir::BlockId> lastEdge_; ///< Of a phi, 1 + its last predecessor.
  std::vector<uint32_t> tupleOf_;     ///< An index into `tuples_`, or 0.
  // By register:
  std::vector<ir::BlockId> claimedUntil_; ///< The block before which some phi still wants it.
  std::vector<ir::Value> awaited_;        ///< The word of a tuple that is yet to take it.
};

} // namespace heddle::assembler
