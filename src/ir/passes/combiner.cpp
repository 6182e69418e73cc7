#include "ir/passes/combiner.h"

#include "ir/analysis/dominators.h"
#include "ir/edit.h"
#include "ir/offset.h"
#include "support/bits.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool isCommutative(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor ||
         op == Op::Min || op == Op::Max || op == Op::MulHigh;
}

bool ignoresSign(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::And || op == Op::Or ||
         op == Op::Xor || op == Op::Shl || op == Op::Select;
}

bool isParameterLoad(const Instruction& instruction) {
  return instruction.op == Op::Load && instruction.space == Space::Param;
}

bool isMergeable(const Instruction& instruction) {
  // Whether a product is fused depends on its own uses, so equal ones stay apart until then.
  if (instruction.op == Op::FMul && instruction.rounding == Rounding::Default) return false;
  return isPure(instruction.op) || (isParameterLoad(instruction) && !instruction.guard);
}

} // namespace

size_t Combiner::Hash::operator()(const Instruction* instruction) const {
  size_t hash = static_cast<size_t>(instruction->op) << 8 | instruction->mode;
  const auto mix = [&](uint64_t word) { hash = (hash ^ word) * 0x9e3779b97f4a7c15 + (hash >> 29); };
  mix(instruction->index);
  mix(instruction->offset);
  for (const Value source : instruction->sources) mix(source.id);
  return hash;
}

bool Combiner::Equal::operator()(const Instruction* a, const Instruction* b) const {
  return static_cast<const Operation&>(*a) == *b && a->sources == b->sources &&
         a->results.size() == b->results.size();
}

void Combiner::replace(Value value, Value by) {
  if (value.id >= replacements_.size()) replacements_.resize(function_.valueCount());
  replacements_[value.id] = by;
}

Value Combiner::resolve(Value value) const {
  return value.id < replacements_.size() && replacements_[value.id] ? replacements_[value.id]
                                                                    : value;
}

const Instruction* Combiner::match(Value value, Op op) const {
  const Instruction* definition = value.id < definitions_.size() ? definitions_[value.id] : nullptr;
  return definition && definition->op == op ? definition : nullptr;
}

std::optional<std::pair<Value, uint64_t>> Combiner::matchConstant(Value value, Op op) const {
  const Instruction* definition = match(value, op);
  const auto constant = definition ? function_.constantOf(definition->sources[1]) : std::nullopt;
  if (!constant) return std::nullopt;
  return std::pair(definition->sources[0], *constant);
}

Value Combiner::negated(Value value) const {
  const auto operands = matchConstant(value, Op::Xor);
  return operands ? operands->first : Value{};
}

Value Combiner::make(const Operation& operation, unsigned bits, std::vector<Value> sources) {
  const Value result = function_.newValue(bits);
  add({operation, {result}, std::move(sources), {}, location_});
  return resolve(result);
}

Value Combiner::binary(Op op, Value a, Value b) {
  const unsigned bits = function_.bits(a);
  return make({.op = op, .type = integerType(bits)}, bits, {a, b});
}

Value Combiner::binary(Op op, Value a, uint64_t b) {
  const bool isShift = op == Op::Shl || op == Op::Shr;
  return binary(op, a, function_.constant(isShift ? 32 : function_.bits(a), b));
}

Value Combiner::resize(Value a, unsigned bits, bool isSigned) {
  const Type from = integerType(function_.bits(a), isSigned);
  return make({.op = Op::Resize, .type = integerType(bits, isSigned), .sourceType = from}, bits,
              {a});
}

void Combiner::canonicalise(Instruction& instruction) const {
  if (ignoresSign(instruction.op))
    instruction.type = integerType(function_.bits(instruction.result()));
  if (instruction.op == Op::Resize) {
    const unsigned to = bitsOf(instruction.type), from = bitsOf(instruction.sourceType);
    const bool extendsSign = to > from && isSigned(instruction.sourceType);
    instruction.type = integerType(to, extendsSign);
    instruction.sourceType = integerType(from, extendsSign);
  }
  if (isCommutative(instruction.op)) {
    Value &a = instruction.sources[0], &b = instruction.sources[1];
    if (std::pair(function_.isConstant(b), b) < std::pair(function_.isConstant(a), a))
      std::swap(a, b);
  }
}

/// `value` as a base, which is none for zero, plus a constant. Exact modulo its width.
std::pair<Value, uint64_t> Combiner::splitAddend(Value value, unsigned depth) {
  if (const auto constant = function_.constantOf(value)) return {{}, *constant};
  if (depth == 0) return {value, 0};
  if (const Instruction* sum = match(value, Op::Add)) {
    const auto [a, first] = splitAddend(sum->sources[0], depth - 1);
    const auto [b, second] = splitAddend(sum->sources[1], depth - 1);
    if (first == 0 && second == 0) return {value, 0};
    return {a && b ? binary(Op::Add, a, b) : std::max(a, b), first + second};
  }
  for (const Op op : {Op::Shl, Op::Mul}) {
    const auto scaled = matchConstant(value, op);
    if (!scaled) continue;
    const auto [base, addend] = splitAddend(scaled->first, depth - 1);
    if (base && addend != 0)
      return {binary(op, base, scaled->second),
              op == Op::Shl ? addend << scaled->second : addend * scaled->second};
  }
  return {value, 0};
}

void Combiner::foldOffset(Instruction& access) {
  constexpr unsigned searchDepth = 4;
  Value& address = access.sources[0];
  const unsigned bits = function_.bits(address);
  const auto [base, addend] = splitAddend(address, searchDepth);
  const int64_t offset = signExtend(access.offset + addend, bits);
  if (!isOffset(offset)) return;
  address = base ? base : function_.constant(bits, 0);
  access.offset = offset;
  if (!base && isParameterLoad(access)) access.guard = {};
}

void Combiner::mergeOrKeep(Instruction instruction) {
  const bool mergeable = isMergeable(instruction);
  if (const auto found = mergeable ? available_.find(&instruction) : available_.end();
      found != available_.end()) {
    const std::vector<Value>& earlier = found->first->results;
    if (dominators_.dominates(found->second, block_) &&
        function_.bits(earlier.front()) == function_.bits(instruction.result())) {
      for (size_t i = 0; i < earlier.size(); ++i) replace(instruction.results[i], earlier[i]);
      return;
    }
    available_.erase(found); // The walk has left its block's subtree for good.
  }
  entries_.push_back({std::move(instruction), block_});
  const Instruction& kept = entries_.back().instruction;
  if (mergeable) available_.emplace(&kept, block_);
  definitions_.resize(function_.valueCount());
  for (const Value result : kept.results) definitions_[result.id] = &kept;
}

void Combiner::add(Instruction instruction) {
  location_ = instruction.location;
  instruction.forEachUse([&](Value& value) { value = resolve(value); });
  if (const auto guard = function_.constantOf(instruction.guard)) {
    instruction.guard = {};
    if (*guard == 0) {
      for (const Value result : instruction.results)
        replace(result, function_.constant(function_.bits(result), 0));
      return;
    }
  }
  if (isAccess(instruction.op)) foldOffset(instruction);
  if (instruction.op == Op::Unpack && reduceUnpack(instruction)) return;
  if (isPure(instruction.op) && instruction.results.size() == 1) {
    canonicalise(instruction);
    if (const Value equal = reduce(instruction)) return replace(instruction.result(), equal);
  }
  mergeOrKeep(std::move(instruction));
}

void Combiner::finish() {
  for (Entry& entry : entries_)
    function_.blocks[entry.block].instructions.push_back(std::move(entry.instruction));
  // Only a phi can have been added before the definition of a source.
  for (Block& block : function_.blocks)
    for (Instruction& phi : phisOf(block))
      for (Value& source : phi.sources) source = resolve(source);
}

} // namespace heddle::ir
