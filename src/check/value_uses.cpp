#include "check/value_uses.h"

#include <algorithm>

namespace heddle::check {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

bool computes(Op op) { return isPure(op) || op == Op::Phi || isCollective(op); }

bool movesBytes(Op op) {
  using enum Op;
  constexpr std::array ops{Move,    Phi, Select, Resize, Pack, Unpack,     Permute,
                           Shuffle, Shl, Shr,    And,    Or,   BitExtract, BitInsert};
  return std::ranges::find(ops, op) != ops.end();
}

} // namespace

ValueUses::ValueUses(const ir::Function& function)
    : function_(function), definitions_(function), isRead_(function.valueCount()),
      isComputed_(function.valueCount()) {
  std::vector<Value> steering, stored, broadcast;
  for (const ir::Block& block : function.blocks) {
    for (const Instruction& instruction : block.instructions) {
      const Op op = instruction.op;
      const std::vector<Value>& sources = instruction.sources;
      instruction.forEachUse([&](Value value) { isRead_[value.id] = true; });
      // A select is as much a copy as its choices, whatever its condition.
      const auto moved = std::span(sources).subspan(op == Op::Select ? 1 : 0);
      if (computes(op) && (!movesBytes(op) || (op != Op::Shuffle && any(isComputed_, moved))))
        for (const Value result : instruction.results) isComputed_[result.id] = true;

      if (op == Op::Store && instruction.space != ir::Space::Local) {
        steering.push_back(sources[0]);
        stored.insert(stored.end(), sources.begin() + 1, sources.end());
        if (instruction.space != ir::Space::Global)
          broadcast.insert(broadcast.end(), sources.begin() + 1, sources.end());
      } else if (!computes(op) || op == Op::Compare || op == Op::FCompare) {
        steering.insert(steering.end(), sources.begin(), sources.end());
      }
    }
  }
  isStored_ = markBack(std::move(stored), computes);
  const std::vector<bool> isBroadcast = markBack(std::move(broadcast), movesBytes);
  for (Value value{1}; value.id < isBroadcast.size(); ++value.id)
    if (isBroadcast[value.id] && !isComputed_[value.id]) steering.push_back(value);
  maySteer_ = markBack(std::move(steering), computes);
}

bool ValueUses::areComputed(std::span<const Value> values) const {
  return any(isComputed_, values) || std::ranges::any_of(values, [&](Value value) {
           const Instruction* definition = definitions_.of(value);
           return definition && definition->op == Op::Resize &&
                  function_.bits(definition->sources[0]) < function_.bits(value);
         });
}

bool ValueUses::any(const std::vector<bool>& marks, std::span<const Value> values) {
  return std::ranges::any_of(values, [&](Value value) { return marks[value.id]; });
}

std::vector<bool> ValueUses::markBack(std::vector<Value> pending, bool (*passes)(Op)) const {
  std::vector<bool> marks(function_.valueCount());
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (marks[value.id]) continue;
    marks[value.id] = true;
    if (const Instruction* definition = definitions_.of(value);
        definition && passes(definition->op))
      pending.insert(pending.end(), definition->sources.begin(), definition->sources.end());
  }
  return marks;
}

} // namespace heddle::check
