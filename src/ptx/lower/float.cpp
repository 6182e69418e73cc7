// Floating-point arithmetic, from halves to doubles.

#include "ir/arithmetic.h"
#include "ptx/lower/arithmetic.h"
#include "ptx/lower/handlers.h"
#include "support/bits.h"

#include <algorithm>

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Operation;
using ir::Rounding;
using ir::Type;
using ir::Value;
using enum ir::Type;

constexpr std::initializer_list<Type> anyFloat{F16, F16x2, BF16, BF16x2, F32, F64};

/// The lowest targets on which an instruction takes F16 and BF16.
struct HalfTargets {
  unsigned f16 = 53, bf16 = 80;
};

bool isHalf(Type type) { return bitsOf(elementOf(type)) == 16; }

/// Whether the type has .ftz and .sat.
bool hasClamps(Type type) { return type == F32 || elementOf(type) == F16; }

/// Takes the type and .ftz.
Operation begin(Statement& statement, Op op, std::initializer_list<Type> types,
                HalfTargets targets = {}) {
  const Type type = statement.takeType(types);
  if (type == F64) statement.needs(13);
  if (isHalf(type)) statement.needs(elementOf(type) == F16 ? targets.f16 : targets.bf16);
  return {.op = op, .type = type, .flush = hasClamps(type) && statement.take("ftz")};
}

/// Takes the rounding and .sat of a sum or product.
void takeResultModifiers(Statement& statement, Operation& operation) {
  if (!isHalf(operation.type))
    operation.rounding = takeRounding(statement).value_or(Rounding::Default);
  else if (statement.take("rn"))
    operation.rounding = Rounding::Nearest;
  if (operation.type == F32 && isDirected(operation.rounding)) statement.needs(20);
  operation.saturate = hasClamps(operation.type) && statement.take("sat");
}

template <Op op>
void binary(Statement& statement) {
  Operation operation = begin(statement, op, anyFloat, {.bf16 = 90});
  takeResultModifiers(statement, operation);
  lowerDirectly(statement, operation, 2);
}

void multiplyAdd(Statement& statement) {
  const bool isFma = statement.opcode() == "fma";
  Operation operation =
      isFma ? begin(statement, Op::Fma, anyFloat) : begin(statement, Op::Fma, {F32, F64});
  takeResultModifiers(statement, operation);
  if (operation.rounding == Rounding::Default) {
    if (isFma) statement.fail("the rounding is missing");
    operation.rounding = Rounding::Nearest;
  } else if (operation.type == F32) {
    statement.needs(20);
  }
  if (isHalf(operation.type)) {
    operation.relu = !operation.saturate && statement.take("relu");
    if (operation.relu) statement.needs(80);
    if (statement.take("oob")) {
      statement.needs(90);
      operation.mode = ir::asMode(ir::FmaMode::OutOfBounds);
    }
  }
  lowerDirectly(statement, operation, 3);
}

/// Takes .approx, which before PTX 1.4 went without saying, as did .ftz.
void takeApproximation(Statement& statement, Operation& operation) {
  operation.rounding = Rounding::Approximate;
  if (statement.version() >= 14) return statement.require("approx");
  statement.take("approx");
  operation.flush = operation.type == F32;
}

/// div, rcp and sqrt, which are exact or approximate.
template <Op op>
void iterative(Statement& statement) {
  Operation operation = begin(statement, op, {F32, F64});
  const bool isDouble = operation.type == F64;
  if (const std::optional<Rounding> rounding = takeRounding(statement)) {
    operation.rounding = *rounding;
    if (!isDouble || rounding != Rounding::Nearest) statement.needs(20);
    if (isDouble && op == Op::Rcp) statement.take("ftz"); // ptxas accepts it, to no effect.
  } else if (isDouble && op == Op::Rcp && statement.has("approx")) {
    statement.needs(20);
    statement.require("ftz");
    takeApproximation(statement, operation);
    operation.flush = true;
  } else if (!isDouble && op == Op::FDiv && statement.take("full")) {
    operation.rounding = Rounding::Full;
  } else if (statement.version() >= 14 && (isDouble || !statement.has("approx"))) {
    statement.fail("the rounding is missing");
  } else if (isDouble) {
    operation.rounding = Rounding::Nearest;
  } else {
    takeApproximation(statement, operation);
  }
  lowerDirectly(statement, operation, op == Op::FDiv ? 2 : 1);
}

void reciprocalSqrt(Statement& statement) {
  Operation operation = begin(statement, Op::Rsqrt, {F32, F64});
  takeApproximation(statement, operation);
  if (statement.take("ftz")) {
    statement.needs(20);
    operation.flush = true;
  }
  lowerDirectly(statement, operation, 1);
}

template <Op op>
void transcendental(Statement& statement) {
  const bool takesHalves = op == Op::Exp2 || op == Op::Tanh;
  Operation operation = takesHalves
                            ? begin(statement, op, {F16, F16x2, BF16, BF16x2, F32}, {75, 90})
                            : begin(statement, op, {F32});
  if (operation.flush && (op == Op::Tanh || isHalf(operation.type)))
    statement.fail(".ftz is not allowed here");
  takeApproximation(statement, operation);
  if (op == Op::Exp2 && elementOf(operation.type) == BF16) {
    statement.require("ftz");
    operation.flush = true;
  }
  lowerDirectly(statement, operation, 1);
}

template <Op op>
void changeSign(Statement& statement) {
  lowerDirectly(statement, begin(statement, op, anyFloat), 1);
}

template <Op op>
void extremum(Statement& statement) {
  Operation operation = begin(statement, op, anyFloat, {.f16 = 80});
  if (statement.operandCount() > 3) statement.unsupported();
  if (operation.type != F64 && statement.take("NaN")) {
    statement.needs(80);
    operation.mode |= ir::asMode(ir::ExtremumMode::KeepsNan);
  }
  if (operation.type != F64 && statement.take("xorsign")) {
    statement.needs(86);
    statement.require("abs");
    operation.mode |= ir::asMode(ir::ExtremumMode::XorSign);
  }
  lowerDirectly(statement, operation, 2);
}

void copySign(Statement& statement) {
  const Type type = statement.takeType({F32, F64});
  const uint64_t magnitude = lowMask(bitsOf(type) - 1);
  const Value sign = statement.binary(Op::And, statement.read(1, type), ~magnitude);
  statement.write(0, statement.binary(Op::Or,
                                      statement.binary(Op::And, statement.read(2, type), magnitude),
                                      sign));
}

void testProperty(Statement& statement) {
  using enum ir::Comparison;
  const Type type = statement.takeType({F32, F64});
  const unsigned bits = bitsOf(type);
  const uint64_t leastNormal = uint64_t{1} << (type == F32 ? 23 : 52);
  const uint64_t infinity = (uint64_t{1} << (bits - 1)) - leastNormal;
  const Value size = statement.binary(Op::And, statement.read(1, type), lowMask(bits - 1));
  const auto against = [&](ir::Comparison comparison, Value a, uint64_t limit) {
    return statement.compare(comparison, a, statement.constant(bits, limit));
  };
  if (const auto comparison = statement.take<ir::Comparison>(
          {{"finite", Lt}, {"infinite", Eq}, {"number", Le}, {"notanumber", Gt}}))
    return statement.write(0, against(*comparison, size, infinity));

  const bool wantsNormal =
      statement.require<bool>("property", {{"normal", true}, {"subnormal", false}});
  const Value isDenormal = against(Lt, statement.binary(Op::Sub, size, 1), leastNormal - 1);
  // Zero counts as normal.
  statement.write(0, wantsNormal
                         ? statement.binary(Op::Xor, isDenormal, against(Lt, size, infinity))
                         : isDenormal);
}

constexpr Handler sharedWithIntegers[] = {
    {"add", binary<Op::FAdd>},     {"sub", binary<Op::FSub>},    {"mul", binary<Op::FMul>},
    {"mad", multiplyAdd},          {"div", iterative<Op::FDiv>}, {"abs", changeSign<Op::FAbs>},
    {"neg", changeSign<Op::FNeg>}, {"min", extremum<Op::FMin>},  {"max", extremum<Op::FMax>},
};

constexpr Handler handlers[] = {
    {"fma", multiplyAdd},
    {"rcp", iterative<Op::Rcp>},
    {"sqrt", iterative<Op::Sqrt>},
    {"rsqrt", reciprocalSqrt},
    {"sin", transcendental<Op::Sin>},
    {"cos", transcendental<Op::Cos>},
    {"lg2", transcendental<Op::Log2>},
    {"ex2", transcendental<Op::Exp2>},
    {"tanh", transcendental<Op::Tanh>, 75},
    {"copysign", copySign, 20},
    {"testp", testProperty, 20},
};

} // namespace

void lowerFloat(Statement& statement) {
  std::ranges::find(sharedWithIntegers, statement.opcode(), &Handler::opcode)->lower(statement);
}

std::span<const Handler> floatHandlers() { return handlers; }

} // namespace heddle::ptx
