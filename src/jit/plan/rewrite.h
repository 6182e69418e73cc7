#pragma once

#include "ir/builder.h"
#include "ir/kernel.h"

#include <algorithm>
#include <utility>

namespace heddle::jit {

/// Offers each instruction to `replace`, which either builds what is to take its place and returns
/// true, or returns false to keep it, perhaps changed.
template <class Replace>
void rewrite(ir::Function& function, Replace replace) {
  for (ir::Block& block : function.blocks) {
    std::vector<ir::Instruction> old = std::exchange(block.instructions, {});
    block.instructions.reserve(old.size());
    ir::Builder builder(function, block.instructions);
    for (ir::Instruction& instruction : old) {
      builder.location = instruction.location;
      if (!replace(builder, instruction)) block.instructions.push_back(std::move(instruction));
    }
  }
}

inline size_t instructionsIn(const ir::Function& function) {
  size_t count = 0;
  for (const ir::Block& block : function.blocks) count += block.instructions.size();
  return count;
}

/// So large that the time to compile it counts for more than the last of its speed.
inline bool isLarge(size_t instructions) { return instructions > 1500; }

/// A load or store that orders nothing.
inline bool isPlainGlobalAccess(const ir::Instruction& access) {
  return (access.op == ir::Op::Load || access.op == ir::Op::Store) &&
         access.space == ir::Space::Global && access.order == ir::Order::Weak;
}

/// Defines `result`, which had another definition, as `value`.
inline void define(ir::Builder& builder, ir::Value result, ir::Value value) {
  builder.append({.op = ir::Op::Move, .type = ir::integerType(builder.function.bits(result))},
                 {result}, {value});
}

/// Copies instructions with fresh results, which later copies then use.
class Copier {
public:
  explicit Copier(ir::Function& function) : function_(function) {}

  std::map<ir::Value, ir::Value> copies;

  ir::Value of(ir::Value value) const { return copies.contains(value) ? copies.at(value) : value; }
  ir::Instruction copy(ir::Instruction instruction) {
    instruction.forEachUse([&](ir::Value& use) { use = of(use); });
    for (ir::Value& result : instruction.results)
      result = copies[result] = function_.newValue(function_.bits(result));
    return instruction;
  }

private:
  ir::Function& function_;
};

template <class Test>
bool anyInstruction(const ir::Function& function, Test test) {
  return std::ranges::any_of(function.blocks, [&](const ir::Block& block) {
    return std::ranges::any_of(block.instructions, test);
  });
}

template <class Test>
bool anyInstruction(const ir::Kernel& kernel, Test test) {
  return std::ranges::any_of(kernel.functions, [&](const ir::Kernel::Routine& routine) {
    return anyInstruction(routine.code, test);
  });
}

} // namespace heddle::jit
