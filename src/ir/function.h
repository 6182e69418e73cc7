#pragma once

#include "ir/instruction.h"

#include <map>
#include <optional>

namespace heddle::ir {

using BlockId = uint32_t;
inline constexpr BlockId noBlock = ~0U;

/// Phis come first and a terminator last. The two successors of a branch differ.
struct Block {
  std::vector<Instruction> instructions;
  std::vector<BlockId> successors;
  std::vector<BlockId> predecessors;
  bool forbidsUnrolling = false; ///< Of the loop that it heads.

  Instruction& terminator() { return instructions.back(); }
  const Instruction& terminator() const { return instructions.back(); }
};

/// The code of a kernel or device function, as one thread sees it.
///
/// Front ends make *register form*, where a value may be assigned many times and there are no
/// phis. `buildSsa` turns that into *SSA form*, which every other pass needs and keeps.
class Function {
public:
  std::vector<Block> blocks;     ///< Block 0 is the entry, and has no predecessors.
  std::vector<Value> parameters; ///< Of a device function.
  uint32_t frameBytes = 0;       ///< Local memory, reached through `Op::FrameAddress`.
  uint32_t frameAlignment = 1;
  std::vector<Location> inlineSites;

  /// A new register of 1, 8, 16, 32 or 64 bits.
  Value newValue(unsigned bits);
  /// Equal constants are the same value. `contents` is truncated to `bits`.
  Value constant(unsigned bits, uint64_t contents);

  unsigned bits(Value value) const { return values_[value.id].bits; }
  bool isConstant(Value value) const { return values_[value.id].isConstant; }
  /// Zero-extended.
  std::optional<uint64_t> constantOf(Value value) const;
  /// The size of a table indexed by `Value::id`.
  uint32_t valueCount() const { return static_cast<uint32_t>(values_.size()); }

  BlockId newBlock();
  /// Records the edge at both ends. Phis in `to` are the caller's to extend.
  void addEdge(BlockId from, BlockId to);
  /// The position of `from` among the predecessors of `to`, and so among the sources of its phis.
  size_t predecessorIndex(BlockId from, BlockId to) const;

private:
  struct ValueInfo {
    uint64_t contents = 0;
    uint8_t bits = 0;
    bool isConstant = false;
  };
  std::vector<ValueInfo> values_{1};
  std::map<std::pair<unsigned, uint64_t>, Value> constants_;
};

} // namespace heddle::ir
