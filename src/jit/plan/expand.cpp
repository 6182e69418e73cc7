#include "jit/plan/expand.h"

#include "jit/plan/expansion.h"

#include <algorithm>

namespace heddle::jit {

using namespace ir;

Expansion::Expansion(Function& function, std::vector<Instruction>& output,
                     const Instruction& original)
    : Builder(function, output), original(original) {
  location = original.location;
}

std::vector<Value> Expansion::effect(const Operation& operation, unsigned results, unsigned bits,
                                     std::vector<Value> sources, Value also) {
  const Value guard = !also            ? original.guard
                      : original.guard ? binary(Op::And, original.guard, also)
                                       : also;
  std::vector<Value> values(results);
  std::ranges::generate(values, [&] { return function.newValue(bits); });
  append(operation, values, std::move(sources), guard);
  return values;
}

void Expansion::define(size_t index, Value value) {
  append({.op = Op::Move, .type = integerType(function.bits(value))}, {original.results[index]},
         {value});
}

namespace {

bool isCompound(const Instruction& instruction) {
  switch (instruction.op) {
  case Op::FragmentLoad:
  case Op::FragmentStore:
  case Op::TileLoad:
  case Op::TileStore: return true;
  default: return info(instruction.op).family == Family::Async;
  }
}

} // namespace

void expandCompoundOps(Function& function) {
  for (Block& block : function.blocks) {
    if (std::ranges::none_of(block.instructions, isCompound)) continue;
    std::vector<Instruction> output;
    for (Instruction& instruction : block.instructions) {
      if (!isCompound(instruction)) {
        output.push_back(std::move(instruction));
        continue;
      }
      Expansion expansion(function, output, instruction);
      info(instruction.op).family == Family::Matrix ? expandMatrixOp(expansion)
                                                    : expandAsyncOp(expansion);
    }
    block.instructions = std::move(output);
  }
}

} // namespace heddle::jit
