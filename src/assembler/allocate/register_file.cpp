#include "assembler/allocate/register_file.h"

#include <algorithm>

namespace heddle::assembler {

using ir::Value;

RegisterFile::RegisterFile(const Body& body, File file, uint32_t capacity)
    : holders_(capacity), lastHomes_(body.function.valueCount(), none), feeds_(lastHomes_.size()),
      lastEdge_(lastHomes_.size()), claimedUntil_(capacity) {
  for (const ir::Block& block : body.function.blocks) {
    for (const ir::Instruction& instruction : block.instructions) {
      if (instruction.results.empty() || !body.isVirtual(instruction.result(), file)) continue;
      if (Body::isTied(instruction)) feeds_[instruction.sources.back().id] = instruction.result();
      if (instruction.op != ir::Op::Phi) continue;
      lastEdge_[instruction.result().id] = 1 + std::ranges::max(block.predecessors);
      // The first phi is the nearest: a loop's own, rather than one after it.
      for (const Value source : instruction.sources)
        if (!feeds_[source.id]) feeds_[source.id] = instruction.result();
    }
  }
}

uint32_t RegisterFile::find(const Contents& contents, Value value) {
  const auto found = std::ranges::lower_bound(contents, value, {}, &Contents::value_type::first);
  return found != contents.end() && found->first == value ? found->second : none;
}

RegisterFile::Contents RegisterFile::contents() const {
  Contents contents;
  for (uint32_t index = 0; index < holders_.size(); ++index)
    if (holders_[index]) contents.emplace_back(holders_[index], index);
  std::ranges::sort(contents);
  return contents;
}

void RegisterFile::startBlock(ir::BlockId block) {
  block_ = block;
  held_ = 0;
  std::ranges::fill(holders_, Value{});
}

uint32_t RegisterFile::choose(Value value) const {
  constexpr int searchDepth = 8;
  for (int depth = 0; value && depth < searchDepth; ++depth, value = feeds_[value.id])
    if (isFree(lastHomes_[value.id])) return lastHomes_[value.id];
  uint32_t claimed = none;
  for (uint32_t index = 0; index < holders_.size(); ++index) {
    if (holders_[index]) continue;
    if (claimedUntil_[index] <= block_) return index;
    claimed = index;
  }
  return claimed;
}

void RegisterFile::claim(uint32_t index, Value phi) {
  lastHomes_[phi.id] = index;
  claimedUntil_[index] = std::max(claimedUntil_[index], lastEdge_[phi.id]);
}

uint32_t RegisterFile::assign(Value value, uint32_t preferred) {
  const uint32_t index = isFree(preferred) ? preferred : choose(value);
  holders_[index] = value;
  ++held_;
  claim(index, value);
  if (const Value phi = feeds_[value.id]; phi && lastHomes_[phi.id] == none) claim(index, phi);
  return index;
}

void RegisterFile::release(Value value) {
  if (const uint32_t index = find(value); index != none) {
    holders_[index] = {};
    --held_;
  }
}

} // namespace heddle::assembler
