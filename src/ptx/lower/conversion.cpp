// Conversions between types.

#include "ir/arithmetic.h"
#include "ptx/lower/arithmetic.h"
#include "ptx/lower/handlers.h"
#include "support/bits.h"

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Operation;
using ir::Rounding;
using ir::Type;
using ir::Value;
using enum ir::Type;

/// What one side of a conversion holds.
struct Side {
  Type element = None;
  bool isPair = false;

  Type whole() const { return isPair ? ir::integerType(2 * bitsOf(element)) : element; }
};

Side takeSide(Statement& statement) {
  for (const std::string_view modifier : statement.modifiers()) {
    if (modifier == info(statement.peekType()).name) break;
    if (modifier != "e4m3x2" && modifier != "e5m2x2") continue;
    statement.take(modifier);
    return {modifier == "e4m3x2" ? E4M3 : E5M2, true};
  }
  const Type type = statement.takeType(
      {U8, U16, U32, U64, S8, S16, S32, S64, F16, F16x2, BF16, BF16x2, TF32, F32, F64});
  return {elementOf(type), elementOf(type) != type};
}

bool isEightBitFloat(Type type) { return type == E4M3 || type == E5M2; }

bool involvesEightBits(const Operation& operation) {
  return isEightBitFloat(operation.type) || isEightBitFloat(operation.sourceType);
}

/// Pairs and TF32 convert only from and to a few types.
bool exists(Side to, Side from) {
  if (isEightBitFloat(from.element)) return to.isPair && to.element == F16;
  if (from.isPair) return from.element == F16 && isEightBitFloat(to.element);
  return to.isPair || to.element == TF32 ? from.element == F32 : from.element != TF32;
}

unsigned lowestTarget(const Operation& operation, bool isPair) {
  const auto involves = [&](Type type) {
    return operation.type == type || operation.sourceType == type;
  };
  if (involvesEightBits(operation)) return 89;
  if (involves(TF32)) {
    if (operation.rounding == Rounding::NearestAway) return 80;
    return operation.modeAs<ir::Overflow>() == ir::Overflow::LargestFinite ? 100 : 90;
  }
  if (involves(BF16)) return involves(F32) && !operation.flush ? 80 : 90;
  if (isPair || operation.relu) return 80;
  return involves(F64) ? 13 : 10;
}

void takeConversionRounding(Statement& statement, Operation& operation) {
  using enum Rounding;
  const Type to = operation.type, from = operation.sourceType;
  std::optional<Rounding> rounding;
  if (isFloat(from) && (to == from || !isFloat(to))) {
    rounding =
        statement.take<Rounding>({{"rni", Nearest}, {"rzi", Zero}, {"rmi", Down}, {"rpi", Up}});
    operation.integral = rounding.has_value();
  } else if (isFloat(to)) {
    rounding = to == TF32 && statement.take("rna") ? NearestAway : takeRounding(statement);
  }
  const bool isExact =
      isFloat(to) == isFloat(from) && (!isFloat(to) || (to != TF32 && bitsOf(to) >= bitsOf(from)));
  if (!rounding && !isExact && statement.version() >= 14) statement.fail("the rounding is missing");
  operation.rounding = rounding.value_or(isFloat(to) || isExact ? Default : Zero);
}

/// Takes .ftz, .sat, .relu and .satfinite, each only where it is allowed.
void takeLimits(Statement& statement, Operation& operation, bool isPair) {
  const Type to = operation.type, from = operation.sourceType;
  const bool isPlain = !isPair && to != TF32;
  const bool isToNearestOrZero = !isDirected(operation.rounding);
  if (!isPlain && (!isToNearestOrZero ||
                   (involvesEightBits(operation) && operation.rounding != Rounding::Nearest)))
    statement.fail("this conversion cannot round that way");
  if (isPlain) {
    // The H100 ignores .ftz on the way to F16.
    operation.flush = (to == F32 || from == F32) && statement.take("ftz") && to != F16;
    operation.saturate = to != BF16 && from != BF16 && statement.take("sat");
  }
  const bool narrowsSingle = from == F32 && isFloat(to) && bitsOf(to) == 16;
  if (isPlain && (!narrowsSingle || !isToNearestOrZero || operation.saturate)) return;
  operation.relu = statement.take("relu");
  if (!isEightBitFloat(from) && statement.take("satfinite"))
    operation.mode = asMode(ir::Overflow::LargestFinite);
  else if (isEightBitFloat(to))
    statement.require("satfinite");
}

void convert(Statement& statement) {
  const Side to = takeSide(statement);
  const Side from = takeSide(statement);
  if (!exists(to, from)) statement.fail("there is no conversion between these types");

  Operation operation{.op = Op::Convert, .type = to.element, .sourceType = from.element};
  takeConversionRounding(statement, operation);
  takeLimits(statement, operation, to.isPair);
  if (!isFloat(to.element) && !isFloat(from.element) && !operation.saturate)
    operation.op = Op::Resize;
  statement.needs(lowestTarget(operation, to.isPair));

  std::vector<Value> elements =
      elementsOf(statement, statement.readLow(statement.operand(1), from.whole()), from.element);
  if (to.isPair && !from.isPair) elements.insert(elements.begin(), statement.read(2, from.element));
  for (Value& element : elements)
    element = operation.op == Op::Resize
                  ? statement.resize(element, bitsOf(to.element), isSigned(from.element))
                  : statement.compute(operation, bitsOf(to.element), {element});
  statement.writeExtended(statement.operand(0), packed(statement, elements), to.whole());
}

void convertAndPack(Statement& statement) {
  statement.require("pack");
  statement.require("sat");
  const auto [bits, isSigned] =
      statement.require<std::pair<unsigned, bool>>("packed type", {{"u2", {2, false}},
                                                                   {"s2", {2, true}},
                                                                   {"u4", {4, false}},
                                                                   {"s4", {4, true}},
                                                                   {"u8", {8, false}},
                                                                   {"s8", {8, true}},
                                                                   {"u16", {16, false}},
                                                                   {"s16", {16, true}}});
  if (bits < 8) statement.needs(75);
  const std::vector<Value> sources = readSources(statement, statement.takeType({S32}), 2);
  Value result =
      bits < 16 ? statement.read(3, statement.takeType({B32})) : statement.constant(32, 0);
  for (const Value source : sources) {
    const Value field =
        statement.binary(Op::And, clampTo(statement, source, bits, isSigned), lowMask(bits));
    result = statement.binary(Op::Or, statement.binary(Op::Shl, result, bits), field);
  }
  statement.write(0, result);
}

constexpr Handler handlers[] = {
    {"cvt", convert},
    {"cvt", convertAndPack, 72, "pack"},
};

} // namespace

std::span<const Handler> conversionHandlers() { return handlers; }

} // namespace heddle::ptx
