#include "ir/arithmetic.h"
#include "jit/ops/approximate.h"
#include "jit/ops/families.h"
#include "jit/ops/formats.h"
#include "jit/ops/vectors.h"
#include "support/error.h"

#include <cmath>

namespace heddle::jit {
namespace {

using ir::Op;
using ir::Rounding;
using ir::Type;

/// On the bits of a value that is no signalling NaN.
constexpr std::string_view quietTag = "quiet";

/// AVX-512 has the very instruction, except that a signalling NaN wins there.
Val rangeExtremum(bool isMinimum, Val a, Val b) {
  const auto quiet = [](Val bits) {
    const Val real = asFloat(bits);
    if (bits.hasTag(quietTag)) return real;
    return Avx512{.name = "add", .rounding = Avx512::nearest}({real, real.likeFloat(-0.0)});
  };
  constexpr int withItsSign = 0b0100;
  const Avx512 range{"mask.range", withItsSign | (isMinimum ? 0 : 1), Avx512::current};
  return asInteger(range({quiet(a), quiet(b)})).tag(quietTag);
}

/// Of singles or doubles, with a NaN losing and -0 below +0.
Val realExtremum(bool isMinimum, Val a, Val b) {
  if (a.constant()) std::swap(a, b);
  const Val x = asFloat(a), y = asFloat(b);
  const bool mayLoseTie =
      !b.constant() || b.constant() == asInteger(y.likeFloat(isMinimum ? 0.0 : -0.0)).constant();
  if (mayLoseTie && a.lanes() > 1 && a.builder().host().avx512)
    return rangeExtremum(isMinimum, a, b);
  // One x86 instruction, which gives `y` for a NaN or a tie.
  const Val plain = select(isMinimum ? less(x, y) : less(y, x), x, y);
  const Val number = asInteger(select(isNan(y), x, plain));
  return mayLoseTie ? select(equal(x, y), isMinimum ? a | number : a & number, number) : number;
}

/// The same on the bits of halves, which order as integers unless both are negative.
Val halfExtremum(const FloatFormat& format, bool isMinimum, Val a, Val b) {
  const Val isBelow = less(a, b, true) ^ less(a & b, a.like(0), true);
  const Val takesA = (isMinimum ? isBelow : ~isBelow) & ~format.isNan(a);
  return select(takesA | format.isNan(b), a, b);
}

Val extremum(const ir::Operation& operation, const FloatFormat& format, Val a, Val b) {
  const auto mode = operation.modeAs<ir::ExtremumMode>();
  const bool isMinimum = operation.op == Op::FMin;
  Val sign = a.like(0);
  if (has(mode, ir::ExtremumMode::XorSign)) {
    sign = (a ^ b) & format.signBit();
    a = a & format.magnitudeMask();
    b = b & format.magnitudeMask();
  }
  const Val number = sign | (a.bits() == 16 ? halfExtremum(format, isMinimum, a, b)
                                            : realExtremum(isMinimum, a, b));
  if (!has(mode, ir::ExtremumMode::KeepsNan)) return number;
  return select(format.isNan(a) | format.isNan(b), a.like(format.magnitudeMask()), number);
}

Val approximateQuotient(Val a, Val b, bool flushes) {
  // The reciprocal of a divisor beyond 2^126 counts as zero.
  if (flushes)
    return a * asFloat(FloatFormat(Type::F32).flush(asInteger(approximate::reciprocal(b))));
  return divide(a, select(less(b.likeFloat(0x1p126), magnitude(b)), b * b.likeFloat(INFINITY), b));
}

/// The hardware estimates on the upper word of a double, and gives only the upper word.
Val upperWord(Val a) { return asFloat(asInteger(a) & -(int64_t{1} << 32)); }

/// To the last place, by one third-order step from an estimate whose square is exact.
Val fullReciprocalSqrt(Val a) {
  const auto fma = [](Val x, Val y, Val z) { return roundedFma(x, y, z, Direction::Nearest); };
  const Val isTiny = less(a, a.likeFloat(0x1p-1000));
  const Val scaled = select(isTiny, a * a.likeFloat(0x1p200), a);
  const Val estimate = upperWord(approximate::reciprocalSqrt(scaled));
  const Val error = fma(-scaled, estimate * estimate, a.like(1));
  const Val refined =
      fma(fma(error, a.likeFloat(0.375), a.likeFloat(0.5)), error * estimate, estimate);
  const Val root = select(isNan(error), estimate, refined);
  return select(isTiny, root * a.likeFloat(0x1p100), root);
}

Val estimate(const ir::Operation& operation, Val a) {
  const auto function =
      operation.op == Op::Rcp ? approximate::reciprocal : approximate::reciprocalSqrt;
  if (a.bits() == 32) return function(a);
  if (operation.op == Op::Rsqrt && !operation.flush) return fullReciprocalSqrt(a);
  return upperWord(function(upperWord(a)));
}

/// On floats. Halves are computed as singles, in such a way that rounding them again is harmless.
Val compute(const ir::Operation& operation, const Vals& x) {
  const Direction direction = directionOf(operation.rounding);
  const bool isApproximate = operation.rounding == Rounding::Approximate;
  const Val a = x[0];
  switch (operation.op) {
  case Op::FAdd: return roundedSum(a, x[1], direction);
  case Op::FSub:
    return direction == Direction::Nearest ? a - x[1] : roundedSum(a, -x[1], direction);
  case Op::FMul: return roundedProduct(a, x[1], direction);
  case Op::Fma:
    if (operation.type == Type::F16) return fmaOfHalves(a, x[1], x[2]);
    return roundedFma(a, x[1], x[2], bitsOf(operation.type) == 16 ? Direction::Odd : direction);
  case Op::FDiv:
    if (isApproximate) return approximateQuotient(a, x[1], operation.flush);
    return roundedQuotient(a, x[1], direction);
  case Op::Rcp:
    return isApproximate ? estimate(operation, a) : roundedQuotient(a.like(1), a, direction);
  case Op::Sqrt: return roundedSqrt(a, direction);
  case Op::Rsqrt: return estimate(operation, a);
  case Op::Sin: return approximate::sin(a);
  case Op::Cos: return approximate::cos(a);
  case Op::Log2: return approximate::log2(a);
  case Op::Exp2: return approximate::exp2(a);
  case Op::Tanh: return approximate::tanh(a);
  default: fail("the JIT cannot compute {}", info(operation.op).name);
  }
}

Val isPadding(const FloatFormat& format, Val a) {
  return equal(a & format.magnitudeMask(), a.like(0x7ff7));
}

Vals widened(const FloatFormat& format, Vals sources) {
  for (Val& source : sources) source = format.widen(source);
  return sources;
}

/// Takes and gives bits.
Val unclamped(const ir::Operation& operation, const FloatFormat& format, const Vals& sources) {
  const Val a = sources[0];
  switch (operation.op) {
  // As a float, a negation can become part of a multiply-add.
  case Op::FNeg: return a.bits() == 16 ? a ^ format.signBit() : asInteger(-asFloat(a));
  case Op::FAbs:
    return a.bits() == 16 ? a & format.magnitudeMask() : asInteger(magnitude(asFloat(a)));
  case Op::FMin:
  case Op::FMax: return extremum(operation, format, a, sources[1]);
  default: break;
  }
  const Vals reals = widened(format, sources);
  if (operation.op == Op::FCompare)
    return compare(operation.modeAs<ir::Comparison>(), reals[0], reals[1]);
  const Val result = format.narrow(compute(operation, reals), Direction::Nearest);
  if (info(operation.op).family == ir::Family::Float) result.tag(quietTag);
  if (operation.op != Op::Fma || operation.modeAs<ir::FmaMode>() != ir::FmaMode::OutOfBounds)
    return result;
  return select(isPadding(format, a) | isPadding(format, sources[1]), a.like(0), result);
}

bool denormalSourceMatters(Op op) { return op != Op::Exp2 && op != Op::Cos; }

/// From sources that are not denormal.
bool mayGiveDenormal(Op op) {
  switch (op) {
  case Op::FNeg:
  case Op::FAbs:
  case Op::FMin:
  case Op::FMax:
  case Op::FCompare:
  case Op::Sqrt:
  case Op::Rsqrt:
  case Op::Cos:
  case Op::Log2: return false;
  default: return true;
  }
}

/// Only a product or quotient can round up from below the normal range.
Val flushResult(const ir::Operation& operation, const FloatFormat& format, const Vals& sources,
                Val result) {
  const Op op = operation.op;
  const Rounding rounding = operation.rounding;
  const bool isApproximate = rounding == Rounding::Approximate || rounding == Rounding::Full;
  if (isApproximate || rounding == Rounding::Zero || op == Op::FAdd || op == Op::FSub)
    return format.flush(result);
  Vals reals = widened(format, sources);
  const auto scale = [&](size_t i, double factor) {
    reals[i] = reals[i] * reals[i].likeFloat(factor);
  };
  scale(op == Op::FMul || op == Op::Fma ? 1 : 0, op == Op::Rcp ? 0.5 : 2);
  if (op == Op::Fma) scale(2, 2);
  return format.flushRounded(result, format.narrow(compute(operation, reals), Direction::Nearest));
}

Val emitPacked(ir::Operation operation, Vals sources) {
  operation.type = operation.type == Type::F16x2 ? Type::F16 : Type::BF16;
  for (Val& source : sources) source = splitLanes(source, 2);
  return joinLanes(emitFloat(operation, sources), 2);
}

} // namespace

Val emitFloat(const ir::Operation& operation, const Vals& sources) {
  if (operation.type == Type::F16x2 || operation.type == Type::BF16x2)
    return emitPacked(operation, sources);
  const FloatFormat format(operation.type);
  if (!operation.flush) return format.clamp(operation, unclamped(operation, format, sources));

  Vals flushed = sources;
  if (denormalSourceMatters(operation.op))
    for (Val& source : flushed) source = format.flush(source);
  Val result = unclamped(operation, format, flushed);
  if (mayGiveDenormal(operation.op)) result = flushResult(operation, format, flushed, result);
  return markFlushed(format.clamp(operation, result));
}

} // namespace heddle::jit
