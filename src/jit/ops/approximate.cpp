// The polynomials are minimax fits, with their coefficients from the constant term up.
#include "jit/ops/approximate.h"

#include "jit/ops/rounding.h"
#include "jit/ops/vectors.h"

#include <cmath>
#include <numbers>

namespace heddle::jit::approximate {
namespace {

constexpr int mantissaBits = 23, bias = 127;

bool hasAvx512(Val a) { return a.builder().host().avx512; }

/// Fused where that is one instruction.
Val multiplyAdd(Val a, Val b, Val c) {
  return a.builder().host().fma ? roundedFma(a, b, c, Direction::Nearest) : a * b + c;
}

Val polynomial(Val x, std::initializer_list<double> coefficients) {
  auto next = std::rbegin(coefficients);
  Val sum = x.likeFloat(*next);
  while (++next != std::rend(coefficients)) sum = multiplyAdd(sum, x, x.likeFloat(*next));
  return sum;
}

// A NaN in `a` stays.
Val atMost(Val a, Val limit) { return select(less(limit, a), limit, a); }
Val atLeast(Val a, Val limit) { return select(less(a, limit), limit, a); }

Val nearestWhole(Val a) { return roundedToWhole(a, Direction::Nearest); }

/// A step of Newton's method. An estimate of zero or infinity has no finite error, and is final.
Val refined(Val estimate, Val slope, Val error) {
  return select(less(error.like(-1), error), multiplyAdd(slope, error, estimate), estimate);
}

/// On [-0.5, 0.5].
Val exp2OfFraction(Val f) {
  return polynomial(
      f, {1, 6.931472e-1, 2.4022648e-1, 5.5503596e-2, 9.618497e-3, 1.3390975e-3, 1.5330283e-4});
}

/// For a mantissa in [0.75, 1.5].
Val log2OfParts(Val mantissa, Val exponent) {
  const Val f = mantissa - mantissa.like(1);
  const Val ratio = polynomial(f, {1.4426959, -7.2135204e-1, 4.8080397e-1, -3.6026543e-1,
                                   2.9078466e-1, -2.5188276e-1, 2.0129126e-1, -9.0959124e-2});
  return multiplyAdd(ratio, f, exponent);
}

/// An angle as a part of a turn, in [-0.5, 0.5].
Val turnsOf(Val radians) {
  // The hardware truncates this product, which is most of its error. We follow where that is free.
  const Val turns = roundedProduct(radians, radians.likeFloat(0.5 * std::numbers::inv_pi),
                                   hasAvx512(radians) ? Direction::Zero : Direction::Nearest);
  return turns - (nearestWhole(turns) + turns.like(0)); // Adding 0 keeps the sign of -0.
}

/// On [-0.25, 0.25]. The last coefficient is tuned so that the result reaches 1 and never passes
/// it.
Val sinOfTurns(Val t) {
  return t * polynomial(t * t, {6.2831855, -41.341763, 81.60829, -76.71897, 40.78951});
}

/// The sign of x86's own NaN is set, which shows when it is printed.
Val nanWhere(Val condition, Val a) { return select(condition, a.likeFloat(NAN), a); }

} // namespace

Val reciprocal(Val a) {
  if (!hasAvx512(a)) return divide(a.like(1), a);
  const Val estimate = Avx512{"rcp14"}({a});
  return refined(estimate, estimate, multiplyAdd(-a, estimate, a.like(1)));
}

Val reciprocalSqrt(Val a) {
  if (!hasAvx512(a)) return divide(a.like(1), roundedSqrt(a, Direction::Nearest));
  const Val estimate = Avx512{"rsqrt14"}({a});
  const Val error = multiplyAdd(-(a * estimate), estimate, a.like(1));
  return refined(estimate, estimate * a.likeFloat(0.5), error);
}

Val exp2(Val a) {
  if (hasAvx512(a)) {
    // Unlike a subtraction, this gives 0 for infinity.
    const Val fraction = Avx512{"mask.reduce", 0, Avx512::current}({a});
    return Avx512{"mask.scalef", {}, Avx512::current}({exp2OfFraction(fraction), nearestWhole(a)});
  }
  // Adding this leaves the nearest whole number in the low bits.
  const Val shifter = a.likeFloat(0x1.8p23);
  const Val limited = atMost(atLeast(a, a.like(-152)), a.like(129));
  const Val shifted = limited + shifter;
  const Val whole = asInteger(shifted) - asInteger(shifter);
  const Val half = shiftRight(whole, whole.like(1), true);
  const auto power = [](Val exponent) { return asFloat((exponent + bias) << mantissaBits); };
  return exp2OfFraction(limited - (shifted - shifter)) * power(half) * power(whole - half);
}

Val log2(Val a) {
  const Val isInvalid = ~lessEqual(a.like(0), a);
  if (hasAvx512(a)) {
    constexpr int fromThreeQuartersUnsigned = 0b0111;
    const Val mantissa = Avx512{"mask.getmant", fromThreeQuartersUnsigned, Avx512::current}({a});
    const Val exponent = Avx512{"mask.getexp", {}, Avx512::current}({a});
    const Val wasHalved = less(mantissa, a.like(1));
    return nanWhere(isInvalid,
                    log2OfParts(mantissa, select(wasHalved, exponent + a.like(1), exponent)));
  }
  const Val isDenormal = less(a, a.likeFloat(0x1p-126));
  const Val bits = asInteger(select(isDenormal, a * a.likeFloat(0x1p24), a));
  const Val exponent =
      shiftRight(bits - asInteger(a.likeFloat(0.75)), bits.like(mantissaBits), true);
  const Val unscaled = select(isDenormal, exponent - 24, exponent);
  const Val finite =
      log2OfParts(asFloat(bits - (exponent << mantissaBits)), integerToFloat(unscaled, 32, true));
  const Val infinity = a.likeFloat(INFINITY);
  return nanWhere(isInvalid,
                  select(equal(a, a.like(0)), -infinity, select(equal(a, infinity), a, finite)));
}

Val sin(Val a) {
  const Val turns = turnsOf(a);
  const Val half = a.likeFloat(0.5);
  return sinOfTurns(atLeast(atMost(turns, half - turns), -half - turns));
}

Val cos(Val a) { return sinOfTurns(a.likeFloat(0.25) - magnitude(turnsOf(a))); }

Val tanh(Val a) {
  const Val size = magnitude(a);
  const Val decay = exp2(size * a.likeFloat(-2 * std::numbers::log2e));
  const Val large = divide(a.like(1) - decay, a.like(1) + decay);
  const Val small = a * polynomial(a * a, {1, -1.0 / 3});
  return select(less(size, a.likeFloat(0x1p-4)), small,
                a.builder().intrinsic("llvm.copysign", {large, a}));
}

} // namespace heddle::jit::approximate
