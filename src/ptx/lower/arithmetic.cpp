#include "ptx/lower/arithmetic.h"

#include "support/bits.h"

namespace heddle::ptx {

using ir::Op;
using ir::Type;
using ir::Value;
using enum ir::Type;

Type takeIntegerType(Statement& statement) {
  return statement.takeType({U16, U32, U64, S16, S32, S64});
}

bool takeWordSign(Statement& statement) { return statement.takeType({U32, S32}) == S32; }

std::vector<Value> readSources(Statement& statement, Type type, size_t count) {
  std::vector<Value> sources;
  sources.reserve(count);
  for (size_t index = 1; index <= count; ++index) sources.push_back(statement.read(index, type));
  return sources;
}

void lowerDirectly(Statement& statement, const ir::Operation& operation, size_t count) {
  statement.write(0, statement.compute(operation, bitsOf(operation.type),
                                       readSources(statement, operation.type, count)));
}

Value fieldOf(Statement& statement, Value a, unsigned first, unsigned bits, bool isSigned) {
  const unsigned spare = statement.function.bits(a) - bits;
  if (first == spare) return statement.binary(Op::Shr, a, first, isSigned);
  if (!isSigned)
    return statement.binary(Op::And, statement.binary(Op::Shr, a, first), lowMask(bits));
  return statement.binary(Op::Shr, statement.binary(Op::Shl, a, spare - first), spare, true);
}

Value clampTo(Statement& statement, Value a, unsigned bits, bool isSigned) {
  const uint64_t largest = lowMask(isSigned ? bits - 1 : bits);
  return statement.binary(Op::Max, statement.binary(Op::Min, a, largest, true),
                          isSigned ? ~largest : 0, true);
}

Value absoluteDifference(Statement& statement, Value a, Value b, bool isSigned) {
  const Value larger = statement.binary(Op::Max, a, b, isSigned);
  return statement.binary(Op::Sub, larger, statement.binary(Op::Min, a, b, isSigned));
}

Value isNonzero(Statement& statement, Value a) {
  return statement.compare(ir::Comparison::Ne, a,
                           statement.constant(statement.function.bits(a), 0));
}

bool takeClamps(Statement& statement) {
  return statement.require<bool>("mode", {{"clamp", true}, {"wrap", false}});
}

Value limitCount(Statement& statement, Value count, bool clamps) {
  return clamps ? statement.binary(Op::Min, count, 32) : statement.binary(Op::And, count, 31);
}

Type elementOf(Type type) {
  if (type == F16x2) return F16;
  return type == BF16x2 ? BF16 : type;
}

std::vector<Value> elementsOf(Statement& statement, Value value, Type type) {
  const unsigned bits = statement.function.bits(value);
  if (bits == bitsOf(elementOf(type))) return {value};
  std::vector<Value> halves = statement.newValues(2, bits / 2);
  statement.append({.op = Op::Unpack, .type = ir::integerType(bits)}, halves, {value});
  return halves;
}

Value packed(Statement& statement, const std::vector<Value>& elements) {
  if (elements.size() == 1) return elements.front();
  const unsigned bits = statement.function.bits(elements.front()) * elements.size();
  return statement.compute({.op = Op::Pack, .type = ir::integerType(bits)}, bits, elements);
}

std::optional<ir::Comparison> takeOrderedComparison(Statement& statement) {
  using enum ir::Comparison;
  return statement.take<ir::Comparison>(
      {{"eq", Eq}, {"ne", Ne}, {"lt", Lt}, {"le", Le}, {"gt", Gt}, {"ge", Ge}});
}

std::optional<ir::Rounding> takeRounding(Statement& statement) {
  using enum ir::Rounding;
  return statement.take<ir::Rounding>({{"rn", Nearest}, {"rz", Zero}, {"rm", Down}, {"rp", Up}});
}

} // namespace heddle::ptx
