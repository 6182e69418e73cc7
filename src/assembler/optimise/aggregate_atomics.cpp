#include "assembler/optimise/optimise.h"
#include "ir/analysis/definitions.h"
#include "ir/builder.h"
#include "ir/passes/passes.h"
#include "support/dim3.h"

#include <algorithm>

namespace heddle::assembler {

using namespace ir;

namespace {

/// Whether all lanes of a kernel's warp plainly have the same `value`.
bool isUniform(const Function& function, const Definitions& definitions, Value value,
               unsigned depth = 6) {
  if (function.isConstant(value)) return true;
  const ir::Instruction* definition = definitions.of(value);
  if (!definition || definition->guard || depth == 0) return false;
  const Op op = definition->op;
  if (op == Op::Special) {
    const auto which = definition->modeAs<SpecialRegister>();
    return which >= SpecialRegister::BlockSizeX && which <= SpecialRegister::GridSizeZ;
  }
  const bool isPlain = op == Op::Load ? definition->space == Space::Param
                                      : op == Op::VariableAddress || op == Op::FromGeneric ||
                                            info(op).family == Family::Integer;
  return isPlain && std::ranges::all_of(definition->sources, [&](Value source) {
           return isUniform(function, definitions, source, depth - 1);
         });
}

bool mayAggregate(const Function& function, const Definitions& definitions,
                  const ir::Instruction& atomic) {
  if (atomic.op != Op::Atomic || atomic.space != Space::Global || atomic.guard ||
      (atomic.type != Type::U32 && atomic.type != Type::S32) || atomic.order > Order::Relaxed ||
      !isUniform(function, definitions, atomic.sources[0]))
    return false;
  const auto op = atomic.modeAs<AtomicOp>();
  if (atomic.results.empty()) return op <= AtomicOp::Xor;
  return op == AtomicOp::Add && isUniform(function, definitions, atomic.sources[1]);
}

void aggregate(Builder& b, const ir::Instruction& atomic) {
  const auto count = [&](Op op, Value mask) {
    return b.compute({.op = op, .type = Type::U32}, 32, {mask});
  };
  const Value active = b.compute({.op = Op::ActiveMask, .type = Type::U32}, 32, {});
  const Value lane = b.special(SpecialRegister::Lane);
  const Value leader = b.binary(Op::Xor, count(Op::LeadingZeros, active), warpSize - 1);
  const Value leads = b.compare(Comparison::Eq, lane, leader);
  const Value address = atomic.sources[0], operand = atomic.sources[1];
  if (atomic.results.empty()) {
    const Value all = b.compute({.op = Op::WarpReduce, .type = atomic.type, .mode = atomic.mode},
                                32, {active, operand});
    b.append(atomic, {}, {address, all}, leads);
    return;
  }
  const Value old = b.function.newValue(32), first = b.function.newValue(32);
  b.append(atomic, {old}, {address, b.binary(Op::Mul, count(Op::PopCount, active), operand)},
           leads);
  b.append({.op = Op::Shuffle, .type = Type::U32, .mode = asMode(ShuffleMode::Index)},
           {first, b.function.newValue(1)}, {active, old, leader, b.constant(32, warpSize - 1)});
  const Value below = b.invert(b.binary(Op::Shl, b.constant(32, ~0U), lane));
  const Value rank = count(Op::PopCount, b.binary(Op::And, active, below));
  b.append({.op = Op::Add, .type = Type::U32}, atomic.results,
           {first, b.binary(Op::Mul, rank, operand)});
}

} // namespace

void aggregateAtomics(Function& function) {
  const Definitions definitions(function);
  std::vector<std::pair<Block*, std::vector<ir::Instruction>>> rewritten;
  const auto isChosen = [&](const ir::Instruction& instruction) {
    return mayAggregate(function, definitions, instruction);
  };
  for (Block& block : function.blocks) {
    if (std::ranges::none_of(block.instructions, isChosen)) continue;
    std::vector<ir::Instruction> code;
    Builder builder(function, code);
    for (const ir::Instruction& instruction : block.instructions) {
      builder.location = instruction.location;
      if (isChosen(instruction))
        aggregate(builder, instruction);
      else
        code.push_back(instruction);
    }
    rewritten.emplace_back(&block, std::move(code));
  }
  for (auto& [block, code] : rewritten) block->instructions = std::move(code);
  if (!rewritten.empty()) simplify(function);
}

} // namespace heddle::assembler
