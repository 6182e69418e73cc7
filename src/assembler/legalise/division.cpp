// No chip divides integers. Division by a variable is left to a sequence if it has 64 bits, or on
// Tesla.
#include "assembler/legalise/rewriter.h"
#include "support/bits.h"

#include <bit>

namespace heddle::assembler {

using namespace ir;

namespace {

using Wide = unsigned __int128;

// These two follow Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
Value unsignedQuotient(Rewriter& r, Value a, uint64_t divisor) {
  const unsigned bits = r.function.bits(a), log = std::bit_width(divisor - 1);
  const Wide power = Wide{1} << (bits + log - 1), rounded = power / divisor + 1;
  if (rounded * divisor - power <= Wide{1} << (log - 1))
    return r.binary(Op::Shr, r.binary(Op::MulHigh, a, static_cast<uint64_t>(rounded)), log - 1);
  const Wide magic = (((Wide{1} << log) - divisor) << bits) / divisor + 1;
  const Value high = r.binary(Op::MulHigh, a, static_cast<uint64_t>(magic));
  const Value half = r.binary(Op::Shr, r.binary(Op::Sub, a, high), 1);
  return r.binary(Op::Shr, r.binary(Op::Add, half, high), log - 1);
}

Value signedQuotient(Rewriter& r, Value a, int64_t divisor) {
  const unsigned bits = r.function.bits(a);
  const uint64_t magnitude = divisor < 0 ? -static_cast<uint64_t>(divisor) : divisor;
  const unsigned log = std::bit_width(magnitude - 1);
  const Value sign = r.binary(Op::Shr, a, bits - 1, true);
  Value quotient;
  if (std::has_single_bit(magnitude)) {
    const Value biased = r.binary(Op::Add, a, r.binary(Op::Shr, sign, bits - log));
    quotient = r.binary(Op::Shr, biased, log, true);
  } else {
    const auto magic = static_cast<uint64_t>((Wide{1} << (bits + log - 1)) / magnitude + 1);
    const Value scaled = r.binary(Op::Add, r.binary(Op::MulHigh, a, magic, true), a);
    quotient = r.binary(Op::Sub, r.binary(Op::Shr, scaled, log - 1, true), sign);
  }
  return divisor < 0 ? r.binary(Op::Sub, r.constant(bits, 0), quotient) : quotient;
}

/// A reciprocal in floats that errs low, one Newton step, and then two corrections.
Value divideUnsigned(Rewriter& r, Op op, Value a, Value b) {
  constexpr uint32_t scaleByAlmostTwoTo32 = 0x0ffffffe;
  const Value real = r.compute(
      {.op = Op::Convert, .type = Type::F32, .sourceType = Type::U32, .rounding = Rounding::Up}, 32,
      {b});
  const Value reciprocal = r.compute(
      {.op = Op::Rcp, .type = Type::F32, .rounding = Rounding::Approximate, .flush = true}, 32,
      {real});
  Value inverse = r.compute({.op = Op::Convert,
                             .type = Type::U32,
                             .sourceType = Type::F32,
                             .rounding = Rounding::Zero,
                             .integral = true},
                            32, {r.binary(Op::Add, reciprocal, scaleByAlmostTwoTo32)});
  const Value minusB = r.binary(Op::Sub, r.constant(32, 0), b);
  const Value error = r.binary(Op::Mul, minusB, inverse);
  inverse = r.binary(Op::Add, inverse, r.binary(Op::MulHigh, inverse, error));

  Value quotient = r.binary(Op::MulHigh, a, inverse);
  Value remainder = r.binary(Op::Add, a, r.binary(Op::Mul, quotient, minusB));
  for (int correction = 0; correction < 2; ++correction) {
    const Value isShort = r.compare(Comparison::Ge, remainder, b);
    quotient = r.select(isShort, r.binary(Op::Add, quotient, 1), quotient);
    remainder = r.select(isShort, r.binary(Op::Sub, remainder, b), remainder);
  }
  return op == Op::Div ? quotient : remainder;
}

Value divideSigned(Rewriter& r, Op op, Value a, Value b) {
  const auto magnitude = [&](Value value) {
    return r.compute({.op = Op::Abs, .type = Type::S32}, 32, {value});
  };
  const Value dividend = magnitude(a), zero = r.constant(32, 0);
  const Value result = divideUnsigned(r, op, dividend, magnitude(b));
  const Value sign = op == Op::Div ? r.binary(Op::Xor, a, b) : a;
  const Value isNegative = r.compare(Comparison::Lt, sign, zero, true);
  return r.select(isNegative, r.binary(Op::Sub, zero, result), result);
}

Value divide(Rewriter& r, Op op, Value a, Value b, bool isSigned) {
  const unsigned bits = r.function.bits(a);
  const uint64_t divisor = r.function.constantOf(b).value_or(0);
  if (divisor > 1 && divisor != lowMask(bits)) {
    const Value quotient = isSigned ? signedQuotient(r, a, signExtend(divisor, bits))
                                    : unsignedQuotient(r, a, divisor);
    return op == Op::Div ? quotient : r.binary(Op::Add, a, r.binary(Op::Mul, quotient, -divisor));
  }
  if (bits != 32 || r.chip.family == arch::Family::Tesla) return {};
  const Value result = isSigned ? divideSigned(r, op, a, b) : divideUnsigned(r, op, a, b);
  return r.select(r.compare(Comparison::Eq, b, r.constant(32, 0)), r.constant(32, ~0U), result);
}

} // namespace

bool expandDivision(Rewriter& r, const Instruction& instruction) {
  if (instruction.op != Op::Div && instruction.op != Op::Rem) return false;
  const bool sign = isSigned(instruction.type);
  const unsigned bits = bitsOf(instruction.type), width = std::max(bits, 32U);
  const auto widen = [&](Value value) {
    const auto constant = r.function.constantOf(value);
    if (!constant) return r.resize(value, width, sign);
    return r.constant(width, sign ? signExtend(*constant, bits) : *constant);
  };
  const Value a = widen(instruction.sources[0]), b = widen(instruction.sources[1]);
  const Value result = divide(r, instruction.op, a, b, sign);
  return result && r.define(instruction, r.resize(result, bits));
}

} // namespace heddle::assembler
