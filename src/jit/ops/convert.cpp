#include "ir/arithmetic.h"
#include "jit/ops/families.h"
#include "jit/ops/formats.h"
#include "support/bits.h"

#include <cmath>

namespace heddle::jit {
namespace {

using ir::Type;

/// The bits that hold a magnitude.
unsigned digitsOf(Type type) { return bitsOf(type) - (isSigned(type) ? 1 : 0); }
int64_t largestOf(Type type) { return static_cast<int64_t>(lowMask(digitsOf(type))); }
int64_t leastOf(Type type) { return isSigned(type) ? ~largestOf(type) : 0; }

Val saturateInteger(Val a, Type to, Type from) {
  if (leastOf(to) > leastOf(from)) a = maximum(a, a.like(leastOf(to)), true);
  if (digitsOf(to) < digitsOf(from)) a = minimum(a, a.like(largestOf(to)), isSigned(from));
  return resize(a, bitsOf(to), isSigned(from));
}

Val integerFromFloat(Val real, Type to, Direction direction) {
  const unsigned bits = bitsOf(to);
  const Val whole = direction == Direction::Zero ? real : roundedToWhole(real, direction);
  const Val least = real.like(leastOf(to));
  const Val converted =
      floatToInteger(select(less(least, whole), whole, least), bits, isSigned(to));
  const Val isTooLarge = lessEqual(real.likeFloat(std::exp2(digitsOf(to))), whole);

  const bool nanIsTopBit = bits == 64 || real.bits() == 64;
  const Val ofNan = converted.like(nanIsTopBit ? int64_t{1} << (bits - 1) : 0);
  // A NaN has become the least value, which may be right already.
  const Val inRange =
      nanIsTopBit == isSigned(to) ? converted : select(isNan(real), ofNan, converted);
  return select(isTooLarge, converted.like(largestOf(to)), inRange);
}

Val floatFromInteger(Val a, Type to, Type from, Direction direction) {
  if (bitsOf(to) >= 32) return roundedFromInteger(a, isSigned(from), bitsOf(to), direction);
  // What a single cannot hold exactly is far beyond the largest F16.
  return roundedFromInteger(a, isSigned(from), 32,
                            to == Type::F16 ? Direction::Nearest : Direction::Odd);
}

} // namespace

Val emitConvert(const ir::Operation& operation, Val source) {
  const Type to = operation.type;
  const Type from = operation.sourceType;
  const Direction direction = directionOf(operation.rounding);
  if (!isFloat(to) && !isFloat(from)) return saturateInteger(source, to, from);

  if (operation.flush && from == Type::F32) source = FloatFormat(from).flush(source);
  Val real = isFloat(from) ? FloatFormat(from).widen(source)
                           : floatFromInteger(source, to, from, direction);
  if (!isFloat(to)) return integerFromFloat(real, to, direction);
  if (operation.integral) real = roundedToWhole(real, direction);

  const FloatFormat format(to);
  const bool staysFinite = operation.modeAs<ir::Overflow>() == ir::Overflow::LargestFinite;
  Val result = format.narrow(real, direction, staysFinite);
  if (operation.flush && to == Type::F32 && (from == Type::F64 || from == Type::BF16))
    result = format.flushRounded(result, format.narrow(real + real, direction));
  return format.clamp(operation, result);
}

} // namespace heddle::jit
