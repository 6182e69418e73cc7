#include "ir/function.h"

#include "support/bits.h"

#include <algorithm>

namespace heddle::ir {

Value Function::newValue(unsigned bits) {
  values_.push_back({.bits = static_cast<uint8_t>(bits)});
  return {valueCount() - 1};
}

Value Function::constant(unsigned bits, uint64_t contents) {
  contents &= lowMask(bits);
  Value& value = constants_[{bits, contents}];
  if (!value) {
    value = newValue(bits);
    values_.back().contents = contents;
    values_.back().isConstant = true;
  }
  return value;
}

std::optional<uint64_t> Function::constantOf(Value value) const {
  if (!isConstant(value)) return std::nullopt;
  return values_[value.id].contents;
}

BlockId Function::newBlock() {
  blocks.emplace_back();
  return static_cast<BlockId>(blocks.size() - 1);
}

void Function::addEdge(BlockId from, BlockId to) {
  blocks[from].successors.push_back(to);
  blocks[to].predecessors.push_back(from);
}

size_t Function::predecessorIndex(BlockId from, BlockId to) const {
  const auto& predecessors = blocks[to].predecessors;
  return std::ranges::find(predecessors, from) - predecessors.begin();
}

} // namespace heddle::ir
