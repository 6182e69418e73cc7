#include "jit/plan/idle_rounds.h"

#include "ir/builder.h"
#include "ir/edit.h"

#include <unordered_map>
#include <utility>

namespace heddle::jit {
namespace {

using namespace ir;

/// Locks and polls use atomics that mostly leave memory as it is.
Value changesMemory(Builder& builder, const Instruction& instruction) {
  const std::vector<Value>& sources = instruction.sources;
  const auto differ = [&](Value a, Value b) { return builder.compare(Comparison::Ne, a, b); };
  if (instruction.op != Op::Atomic) return builder.constant(1, 1);
  const auto op = instruction.modeAs<AtomicOp>();
  const Value old = instruction.results.size() == 1 ? instruction.result() : Value{};
  if (old && op == AtomicOp::Exchange) return differ(old, sources[1]);
  if (old && op == AtomicOp::Or) return differ(old, builder.binary(Op::Or, old, sources[1]));
  if (old && op == AtomicOp::CompareSwap)
    return builder.binary(Op::And, builder.compare(Comparison::Eq, old, sources[1]),
                          differ(old, sources[2]));
  if (old && op == AtomicOp::Add)
    return differ(sources[1], builder.constant(builder.function.bits(sources[1]), 0));
  return builder.constant(1, 1);
}

Value storesOtherValue(Builder& builder, const Instruction& store) {
  const Value value = store.sources[1];
  const Operation load{
      .op = Op::Load, .type = store.type, .space = store.space, .offset = store.offset};
  const Value old = builder.compute(load, builder.function.bits(value), {store.sources[0]});
  return builder.compare(Comparison::Ne, old, value);
}

} // namespace

bool mayChangeNothing(const Instruction& instruction) {
  return instruction.op == Op::Atomic ||
         (instruction.op == Op::Store && instruction.space == Space::Shared &&
          instruction.sources.size() == 2);
}

Value findBusyRounds(Function& function, const Loop& loop, std::span<const Carried> carried,
                     bool (*leavesTrace)(const Instruction&)) {
  // Whether the round is busy so far, at the end of each block and at the start of each join.
  std::unordered_map<BlockId, Value> atEnd;
  std::vector<std::pair<BlockId, Value>> joins;
  for (const BlockId id : loop.blocks) {
    Block& block = function.blocks[id];
    Value isBusy = block.predecessors.size() == 1
                       ? atEnd.at(block.predecessors[0])
                       : joins.emplace_back(id, function.newValue(1)).second;
    std::vector<Instruction> old = std::exchange(block.instructions, {});
    Builder builder(function, block.instructions);
    const auto include = [&](Value more) { isBusy = builder.binary(Op::Or, isBusy, more); };
    for (const Instruction& instruction : std::span(old).first(old.size() - 1)) {
      builder.location = instruction.location;
      const bool isCompared = mayChangeNothing(instruction) && instruction.op == Op::Store;
      if (isCompared) include(storesOtherValue(builder, instruction));
      block.instructions.push_back(instruction);
      if (!isCompared && leavesTrace(instruction)) include(changesMemory(builder, instruction));
    }
    if (id == loop.latches[0])
      for (const auto& [now, next] : carried)
        include(function.bits(now) == 1 ? builder.binary(Op::Xor, now, next)
                                        : builder.compare(Comparison::Ne, now, next));
    block.instructions.push_back(std::move(old.back()));
    atEnd[id] = isBusy;
  }

  for (const auto& [id, isBusy] : joins) {
    std::vector<Value> sources;
    for (const BlockId before : function.blocks[id].predecessors)
      sources.push_back(id == loop.header ? function.constant(1, before != loop.latches[0])
                                          : atEnd.at(before));
    prepend(function.blocks[id], {makePhi(function, isBusy, std::move(sources))});
  }
  return atEnd.at(loop.latches[0]);
}

} // namespace heddle::jit
