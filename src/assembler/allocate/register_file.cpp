#include "assembler/allocate/register_file.h"

#include "support/bits.h"

#include <algorithm>
#include <span>
#include <utility>

namespace heddle::assembler {

using ir::Value;

/// How far along a chain of phis a preference is followed.
constexpr int searchDepth = 8;

RegisterFile::RegisterFile(const Body& body, File file, uint32_t first, uint32_t capacity)
    : holders_(capacity), first_(first), lastHomes_(body.function.valueCount(), none),
      feeds_(lastHomes_.size()), lastEdge_(lastHomes_.size()), tupleOf_(lastHomes_.size()),
      claimedUntil_(capacity), awaited_(capacity) {
  for (const ir::Block& block : body.function.blocks) {
    for (const ir::Instruction& instruction : block.instructions) {
      if (file == File::General) findTuples(body, instruction);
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

void RegisterFile::findTuples(const Body& body, const ir::Instruction& instruction) {
  const auto add = [&](std::span<const Value> words) {
    const auto isLoose = [&](Value word) {
      return body.isVirtual(word, File::General) && tupleOf_[word.id] == 0;
    };
    if (words.size() < 2 || !std::ranges::all_of(words, isLoose)) return;
    for (const Value word : words) tupleOf_[word.id] = tuples_.size();
    tuples_.push_back({{words.begin(), words.end()}});
  };
  const std::span<const Value> sources = instruction.sources;
  add(instruction.results);
  for (const Step& step : body.formOf(instruction).steps) {
    if (step.operation.op == ir::Op::Store && step.sources[1].kind == Operand::Kind::Source)
      add(sources.subspan(step.sources[1].value));
    for (const Operand& source : step.sources)
      if (source.kind == Operand::Kind::Source && source.bits == 64)
        add(sources.subspan(source.value, 2));
  }
}

/// Finds room for the tuple of `value`, or of what it becomes, when the first word is defined.
void RegisterFile::placeTuple(Value value) {
  for (int depth = 0; value && tupleOf_[value.id] == 0 && depth < searchDepth; ++depth)
    value = feeds_[value.id];
  Tuple& tuple = tuples_[tupleOf_[value.id]];
  if (tuple.words.empty() || std::exchange(tuple.isPlaced, true)) return;
  const uint32_t size = tuple.words.size(), alignment = size == 2 ? 2 : 4;
  for (uint32_t base = roundUp(first_, alignment) - first_; base + size <= holders_.size();
       base += alignment) {
    uint32_t room = 0;
    while (room < size && isFree(base + room) && !isWanted(base + room)) ++room;
    if (room < size) continue;
    for (uint32_t i = 0; i < size; ++i) {
      const Value word = tuple.words[i];
      if (lastHomes_[word.id] != none) continue;
      claim(base + i, word);
      awaited_[base + i] = word;
    }
    return;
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

uint32_t RegisterFile::preferredFor(Value value) const {
  for (int depth = 0; value && depth < searchDepth; ++depth, value = feeds_[value.id])
    if (isFree(lastHomes_[value.id])) return lastHomes_[value.id];
  return none;
}

uint32_t RegisterFile::choose(Value value) {
  if (preferredFor(value) == none) placeTuple(value);
  if (const uint32_t index = preferredFor(value); index != none) return index;
  uint32_t claimed = none;
  for (uint32_t index = 0; index < holders_.size(); ++index) {
    if (holders_[index]) continue;
    if (!isWanted(index)) return index;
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
  if (const uint32_t planned = lastHomes_[value.id]; planned != none && awaited_[planned] == value)
    awaited_[planned] = {};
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
