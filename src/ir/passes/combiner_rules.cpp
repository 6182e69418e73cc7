// The algebraic identities that `Combiner` applies.
#include "ir/fold.h"
#include "ir/passes/combiner.h"
#include "support/bits.h"

#include <algorithm>
#include <array>
#include <bit>

namespace heddle::ir {

Value Combiner::reduce(const Instruction& instruction) {
  const std::vector<Value>& sources = instruction.sources;
  switch (instruction.op) {
  case Op::Move: return sources[0];
  case Op::Select: return reduceSelect(instruction);
  case Op::Pack: return reducePack(instruction);
  case Op::FromGeneric: {
    const Instruction* generic = match(sources[0], Op::ToGeneric);
    return generic && generic->space == instruction.space ? generic->sources[0] : Value{};
  }
  default: break;
  }
  if (info(instruction.op).family != Family::Integer || instruction.saturate || instruction.relu)
    return {};
  if (const Value constant = fold(instruction)) return constant;
  if (instruction.op == Op::Resize) return reduceResize(instruction);
  if (sources.size() != 2) return {};
  if (const auto b = function_.constantOf(sources[1])) return reduceWithConstant(instruction, *b);
  return sources[0] == sources[1] ? reduceSameSources(instruction) : Value{};
}

Value Combiner::fold(const Instruction& instruction) {
  std::array<uint64_t, 4> constants{};
  size_t count = 0;
  for (const Value source : instruction.sources) {
    const auto constant = function_.constantOf(source);
    if (!constant || count == constants.size()) return {};
    constants[count++] = *constant;
  }
  const auto result = foldInteger(instruction, std::span(constants).first(count));
  return result ? function_.constant(function_.bits(instruction.result()), *result) : Value{};
}

Value Combiner::reduceWithConstant(const Instruction& instruction, uint64_t b) {
  const Op op = instruction.op;
  const Value a = instruction.sources[0];
  const unsigned bits = function_.bits(a);
  const uint64_t ones = lowMask(bits);
  const bool isUnsigned = !isSigned(instruction.type);
  const auto zero = [&] { return function_.constant(bits, 0); };

  if (op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor) {
    if (const auto inner = matchConstant(a, op))
      if (const auto both = foldInteger(instruction, std::array{inner->second, b}))
        return binary(op, inner->first, *both);
  }
  switch (op) {
  case Op::Add:
  case Op::Xor: return b == 0 ? a : Value{};
  case Op::Sub: return binary(Op::Add, a, -b);
  case Op::Mul: return b == 0 ? zero() : b == 1 ? a : Value{};
  case Op::And: return b == 0 ? zero() : b == ones ? a : Value{};
  case Op::Or: return b == 0 ? a : b == ones ? instruction.sources[1] : Value{};
  case Op::Shl:
  case Op::Shr: return b == 0 ? a : b >= bits && isUnsigned ? zero() : Value{};
  case Op::Div:
    if (isUnsigned && std::has_single_bit(b)) return binary(Op::Shr, a, std::countr_zero(b));
    return b == 1 ? a : Value{};
  case Op::Rem:
    if (isUnsigned && std::has_single_bit(b)) return binary(Op::And, a, b - 1);
    return b == 1 ? zero() : Value{};
  case Op::Compare: return reduceCompare(instruction, b);
  default: return {};
  }
}

Value Combiner::reduceSameSources(const Instruction& instruction) {
  const unsigned bits = function_.bits(instruction.result());
  switch (instruction.op) {
  case Op::And:
  case Op::Or:
  case Op::Min:
  case Op::Max: return instruction.sources[0];
  case Op::Sub:
  case Op::Xor:
  case Op::Compare: {
    const auto result = foldInteger(instruction, std::array<uint64_t, 2>{});
    return result ? function_.constant(bits, *result) : Value{};
  }
  default: return {};
  }
}

/// A predicate that was turned into a number and is now tested.
Value Combiner::reduceCompare(const Instruction& compare, uint64_t b) {
  const Instruction* select = match(compare.sources[0], Op::Select);
  if (!select) return {};
  std::vector<Value> sources = select->sources;
  for (Value& side : std::span(sources).subspan(1)) {
    const auto constant = function_.constantOf(side);
    const auto result = constant ? foldInteger(compare, std::array{*constant, b}) : std::nullopt;
    if (!result) return {};
    side = function_.constant(1, *result);
  }
  return make({.op = Op::Select}, 1, std::move(sources));
}

Value Combiner::reduceSelect(const Instruction& select) {
  const Value predicate = select.sources[0], a = select.sources[1], b = select.sources[2];
  const unsigned bits = function_.bits(a);
  if (const auto constant = function_.constantOf(predicate)) return *constant ? a : b;
  if (a == b) return a;
  if (const Value opposite = negated(predicate)) return make(select, bits, {opposite, b, a});
  if (const Instruction* inner = match(a, Op::Select); inner && inner->sources[0] == predicate)
    return make(select, bits, {predicate, inner->sources[1], b});
  if (const Instruction* inner = match(b, Op::Select); inner && inner->sources[0] == predicate)
    return make(select, bits, {predicate, a, inner->sources[2]});
  if (bits != 1 || !function_.isConstant(a) || !function_.isConstant(b)) return {};
  return function_.constantOf(a) == 1 ? predicate : binary(Op::Xor, predicate, 1);
}

Value Combiner::reduceResize(const Instruction& instruction) {
  const Value a = instruction.sources[0];
  const unsigned to = bitsOf(instruction.type), from = function_.bits(a);
  if (to == from) return a;
  if (const Instruction* pack = match(a, Op::Pack); pack && to <= function_.bits(pack->sources[0]))
    return resize(pack->sources[0], to, false);
  const Instruction* inner = match(a, Op::Resize);
  if (!inner) return {};
  const bool innerExtends = bitsOf(inner->sourceType) < from;
  const bool innerSigned = isSigned(inner->sourceType);
  if (to < from || (innerExtends && (!innerSigned || isSigned(instruction.sourceType))))
    return resize(inner->sources[0], to, innerSigned);
  return {};
}

Value Combiner::reducePack(const Instruction& pack) {
  const unsigned bits = function_.bits(pack.result());
  if (const Instruction* unpack = match(pack.sources[0], Op::Unpack);
      unpack && unpack->results == pack.sources)
    return unpack->sources[0];
  uint64_t whole = 0;
  for (size_t i = 0; i < pack.sources.size(); ++i) {
    const auto part = function_.constantOf(pack.sources[i]);
    if (!part) return {};
    whole |= *part << (i * bits / pack.sources.size());
  }
  return function_.constant(bits, whole);
}

bool Combiner::reduceUnpack(const Instruction& unpack) {
  const unsigned bits = function_.bits(unpack.result());
  const auto whole = function_.constantOf(unpack.sources[0]);
  const Instruction* pack = match(unpack.sources[0], Op::Pack);
  if (!whole && !(pack && pack->sources.size() == unpack.results.size())) return false;
  for (size_t i = 0; i < unpack.results.size(); ++i)
    replace(unpack.results[i],
            whole ? function_.constant(bits, *whole >> (i * bits)) : pack->sources[i]);
  return true;
}

} // namespace heddle::ir
