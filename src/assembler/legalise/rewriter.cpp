#include "assembler/legalise/rewriter.h"

#include <algorithm>
#include <bit>

namespace heddle::assembler {

using namespace ir;

bool Rewriter::apply(Function& function, const arch::Chip& chip, Rule rule) {
  std::vector<std::vector<Instruction>> lists(function.blocks.size());
  Rewriter rewriter(function, chip, lists.front());
  std::vector<std::pair<Instruction*, size_t>> kept; // With the place of each in its new list.
  std::vector<size_t> keptEnds;
  bool changed = false;
  for (BlockId block = 0; block < lists.size(); ++block) {
    rewriter.setOutput(lists[block]);
    for (Instruction& instruction : function.blocks[block].instructions) {
      rewriter.location = instruction.location;
      if (rule(rewriter, instruction)) {
        changed = true;
        continue;
      }
      kept.emplace_back(&instruction, lists[block].size());
      lists[block].emplace_back();
    }
    keptEnds.push_back(kept.size());
  }
  if (!changed) return false;
  for (size_t block = 0, next = 0; block < lists.size(); ++block) {
    for (; next < keptEnds[block]; ++next)
      lists[block][kept[next].second] = std::move(*kept[next].first);
    function.blocks[block].instructions = std::move(lists[block]);
  }
  return true;
}

const Instruction* Rewriter::match(Value value, Op op) const {
  const Instruction* definition = definitions_.of(value);
  return definition && definition->op == op ? definition : nullptr;
}

unsigned Rewriter::significantBits(Value value, unsigned depth) const {
  if (const auto constant = function.constantOf(value)) return std::bit_width(*constant);
  const unsigned all = function.bits(value);
  const Instruction* definition = definitions_.of(value);
  if (!definition || depth == 0) return all;
  const std::vector<Value>& sources = definition->sources;
  const auto of = [&](size_t source) { return significantBits(sources[source], depth - 1); };
  const auto count = [&] {
    return std::min<uint64_t>(function.constantOf(sources[1]).value_or(0), all);
  };
  switch (definition->op) {
  case Op::Special: {
    const auto which = definition->modeAs<SpecialRegister>();
    if (which <= SpecialRegister::BlockSizeZ) return std::bit_width(chip.limits.threadsPerBlock);
    return which <= SpecialRegister::GridSizeZ ? std::bit_width(chip.limits.grid[0]) : all;
  }
  case Op::Resize: return isSigned(definition->sourceType) ? all : std::min(all, of(0));
  case Op::And: return std::min(of(0), of(1));
  case Op::Or: return std::max(of(0), of(1));
  case Op::Add: return std::min(all, std::max(of(0), of(1)) + 1);
  case Op::Mul: return std::min(all, of(0) + of(1));
  case Op::Shl: return count() == 0 ? all : std::min<unsigned>(all, of(0) + count());
  case Op::Shr: return isSigned(definition->type) ? all : all - count();
  default: return all;
  }
}

bool Rewriter::define(const Instruction& instruction, Value value) {
  if (value)
    append({.op = Op::Move, .type = integerType(function.bits(value))}, instruction.results,
           {value});
  return static_cast<bool>(value);
}

Rewriter::Halves Rewriter::unpack(Value value) {
  const Halves halves{function.newValue(32), function.newValue(32)};
  append({.op = Op::Unpack, .type = Type::B64}, {halves.low, halves.high}, {value});
  return halves;
}

Value Rewriter::pack(Halves halves) {
  return compute({.op = Op::Pack, .type = Type::B64}, 64, {halves.low, halves.high});
}

Rewriter::Halves Rewriter::addHalves(Op op, Halves a, Halves b) {
  const Halves sum{function.newValue(32), function.newValue(32)};
  const Value carry = function.newValue(1);
  const Operation operation{.op = op, .type = Type::U32};
  append(operation, {sum.low, carry}, {a.low, b.low, constant(1, 0)});
  append(operation, {sum.high, function.newValue(1)}, {a.high, b.high, carry});
  return sum;
}

} // namespace heddle::assembler
