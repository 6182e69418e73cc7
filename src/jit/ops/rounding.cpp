// AVX-512 names the direction in each instruction. Other hosts round to nearest, find on which side
// the exact result lies, and step to the neighbour if need be.
#include "jit/ops/rounding.h"

#include "jit/ops/vectors.h"

#include <cmath>

namespace heddle::jit {
namespace {

/// Where the exact result lies, seen from the rounded one. Neither holds if they are equal.
struct Side {
  Val nearerZero, furtherOut;

  static Side of(Val exact, Val rounded) {
    const Val size = magnitude(exact);
    const Val roundedSize = magnitude(rounded);
    return {less(size, roundedSize), less(roundedSize, size)};
  }
};

Val isNegative(Val a) { return less(asInteger(a), asInteger(a).like(0), true); }

/// All ones where the sign is set. Without AVX-512, logic on these is quicker than on conditions.
Val signMask(Val a) { return shiftRight(asInteger(a), asInteger(a).like(a.bits() - 1), true); }

/// `error` is the exact result less `rounded`, or has its sign.
Side sideOfError(Val error, Val rounded) {
  const Val outward = select(isNegative(rounded), -error, error);
  return {less(outward, error.like(0)), less(error.like(0), outward)};
}

Val step(Val nearest, Side side, Direction direction) {
  const Val bits = asInteger(nearest);
  const Val truncated = bits - resize(side.nearerZero, bits.bits());
  const Val isInexact = resize(side.nearerZero | side.furtherOut, bits.bits());
  if (direction == Direction::Zero) return asFloat(truncated);
  if (direction == Direction::Odd) return asFloat(truncated | isInexact);
  const Val goesOut = direction == Direction::Down ? isNegative(nearest) : ~isNegative(nearest);
  return asFloat(select(goesOut, truncated + isInexact, truncated));
}

/// What `sum` lacks of `a + b`, by Dekker's Fast2Sum.
Val sumError(Val a, Val b, Val sum) {
  const Val swapped = less(magnitude(a), magnitude(b));
  return select(swapped, a, b) - (sum - select(swapped, b, a));
}

/// In which a product is exact, and never overflows.
Val doubled(Val a) { return resizeFloat(a, 2 * a.bits()); }

bool hasEmbeddedRounding(Val a) { return a.builder().host().avx512; }

Val embedded(std::string_view name, const Vals& sources, Direction direction) {
  if (direction == Direction::Odd) {
    const Val down = embedded(name, sources, Direction::Down);
    const Val isEven = equal(asInteger(down) & 1, asInteger(down).like(0));
    return select(isEven, embedded(name, sources, Direction::Up), down);
  }
  const int code = direction == Direction::Zero   ? Avx512::zero
                   : direction == Direction::Down ? Avx512::down
                                                  : Avx512::up;
  return Avx512{.name = name, .rounding = code}(sources);
}

} // namespace

Direction directionOf(ir::Rounding rounding) {
  switch (rounding) {
  case ir::Rounding::Zero: return Direction::Zero;
  case ir::Rounding::Down: return Direction::Down;
  case ir::Rounding::Up: return Direction::Up;
  case ir::Rounding::NearestAway: return Direction::NearestAway;
  default: return Direction::Nearest;
  }
}

Val magnitude(Val a) { return a.builder().intrinsic("llvm.fabs", {a}); }

Val roundedSum(Val a, Val b, Direction direction) {
  if (direction == Direction::Nearest) return a + b;
  if (hasEmbeddedRounding(a)) return embedded("add", {a, b}, direction);
  // Only downwards do equal and opposite terms give -0.
  if (direction == Direction::Down) return -roundedSum(-a, -b, Direction::Up);
  const Val sum = a + b;
  return step(sum, sideOfError(sumError(a, b, sum), sum), direction);
}

Val roundedProduct(Val a, Val b, Direction direction) {
  if (direction == Direction::Nearest) return a * b;
  if (hasEmbeddedRounding(a)) return embedded("mul", {a, b}, direction);
  const Val product = a * b;
  return step(product, Side::of(doubled(a) * doubled(b), doubled(product)), direction);
}

Val roundedFma(Val a, Val b, Val c, Direction direction) {
  if (direction == Direction::Nearest) return a.builder().intrinsic("llvm.fma", {a, b, c});
  if (hasEmbeddedRounding(a)) return embedded("vfmadd", {a, b, c}, direction);
  if (direction == Direction::Down) return -roundedFma(-a, b, -c, Direction::Up);
  const Val nearest = roundedFma(a, b, c, Direction::Nearest);
  Builder& builder = a.builder();
  const Variable result(builder, nearest.type());
  // So it is in every `expf`. The difference is then exact, and one more op has the error's sign.
  const Val isNearAddend = less(magnitude(nearest - c), magnitude(c) * c.likeFloat(0.5));
  builder.ifElse(
      direction == Direction::Up ? ~anyLane(~isNearAddend) : builder.integer(1, 0),
      [&] {
        const Val isBelow = signMask(roundedFma(-a, b, nearest - c, Direction::Nearest));
        result.set(asFloat(asInteger(nearest) + (isBelow & (signMask(nearest) | 1))));
      },
      [&] {
        const Val product = doubled(a) * doubled(b);
        const Val sum = product + doubled(c);
        const Val error = sum - doubled(nearest) + sumError(product, doubled(c), sum);
        result.set(step(nearest, sideOfError(error, nearest), direction));
      },
      Likelihood::Likely);
  return result.get();
}

Val fmaOfHalves(Val a, Val b, Val c) {
  if (hasEmbeddedRounding(a)) return roundedFma(a, b, c, Direction::Odd);
  // The product is exact, so it does not matter whether the host fuses it.
  const auto fma = [](Val x, Val y, Val z) {
    return x.builder().intrinsic("llvm.fmuladd", {x, y, z});
  };
  const Val sum = fma(a, b, c);
  // One of these terms is the error, and the other is 0 or has its sign.
  const Val error = fma(a, b, c - sum) + (fma(a, b, -sum) + c);
  const Val outward = fma(error, sum, sum.like(0)), inward = sum.like(-1);
  // An infinite sum has no error, and steps to the largest single, which is infinite as a half.
  const Val side = select(less(inward, outward), outward, inward);
  const Val isInexact = minimum(asInteger(side), asInteger(side).like(1));
  return asFloat((asInteger(sum) + signMask(side)) | isInexact);
}

Val roundedQuotient(Val a, Val b, Direction direction) {
  if (direction == Direction::Nearest) return divide(a, b);
  if (hasEmbeddedRounding(a)) return embedded("div", {a, b}, direction);
  const Val quotient = divide(a, b);
  return step(quotient, Side::of(doubled(a), doubled(quotient) * doubled(b)), direction);
}

Val roundedSqrt(Val a, Direction direction) {
  if (direction == Direction::Nearest) return a.builder().intrinsic("llvm.sqrt", {a});
  if (hasEmbeddedRounding(a)) return embedded("sqrt", {a}, direction);
  const Val root = roundedSqrt(a, Direction::Nearest);
  return step(root, Side::of(doubled(a), doubled(root) * doubled(root)), direction);
}

Val roundedToSingle(Val a, Direction direction) {
  const Val single = resizeFloat(a, 32);
  if (direction == Direction::Nearest || a.bits() == 32) return single;
  return step(single, Side::of(a, doubled(single)), direction);
}

Val roundedFromInteger(Val a, bool isSigned, unsigned bits, Direction direction) {
  const Val nearest = integerToFloat(a, bits, isSigned);
  if (direction == Direction::Nearest || 2 * a.bits() <= bits) return nearest;
  const Val size = isSigned ? maximum(a, -a, true) : a;
  const Val roundedSize = magnitude(nearest);
  const Val fits = less(roundedSize, nearest.likeFloat(std::exp2(a.bits())));
  const Val back = floatToInteger(select(fits, roundedSize, nearest.like(0)), a.bits(), false);
  return step(nearest, {~fits | less(size, back), fits & less(back, size)}, direction);
}

Val roundedToWhole(Val a, Direction direction) {
  switch (direction) {
  case Direction::Zero: return a.builder().intrinsic("llvm.trunc", {a});
  case Direction::Down: return a.builder().intrinsic("llvm.floor", {a});
  case Direction::Up: return a.builder().intrinsic("llvm.ceil", {a});
  default: return a.builder().intrinsic("llvm.roundeven", {a});
  }
}

} // namespace heddle::jit
