#pragma once

#include "jit/ops/ops.h"

// IEEE arithmetic on floats and doubles in any direction, while the host stays at nearest even.
namespace heddle::jit {

enum class Direction : uint8_t {
  Nearest,
  Zero,
  Down,
  Up,
  NearestAway, ///< Only `narrow` takes it.
  /// An inexact result has its last bit set, so rounding it again to fewer bits does no harm.
  Odd,
};

Direction directionOf(ir::Rounding rounding);

Val magnitude(Val a);

Val roundedSum(Val a, Val b, Direction direction);
Val roundedProduct(Val a, Val b, Direction direction);
Val roundedFma(Val a, Val b, Val c, Direction direction);
/// On singles that hold halves. The result rounds to the nearest half as the exact one would.
Val fmaOfHalves(Val a, Val b, Val c);
Val roundedQuotient(Val a, Val b, Direction direction);
Val roundedSqrt(Val a, Direction direction);
Val roundedToSingle(Val a, Direction direction);
Val roundedFromInteger(Val a, bool isSigned, unsigned bits, Direction direction);
Val roundedToWhole(Val a, Direction direction);

} // namespace heddle::jit
