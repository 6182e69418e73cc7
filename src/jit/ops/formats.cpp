#include "jit/ops/formats.h"

#include "jit/ops/vectors.h"
#include "support/bits.h"
#include "support/error.h"

#include <cmath>

namespace heddle::jit {
namespace {

using ir::Type;

constexpr std::string_view flushedTag = "flushed";

Val halfFromSingle(Val real, Direction direction) {
  Builder& builder = real.builder();
  constexpr int64_t nearest = 0, down = 1, up = 2, zero = 3;
  const Val code = builder.integer(32, direction == Direction::Zero   ? zero
                                       : direction == Direction::Down ? down
                                       : direction == Direction::Up   ? up
                                                                      : nearest);
  const bool isWide = builder.host().avx512 && real.lanes() > 8;
  return inPieces(isWide ? 16 : 8, {real}, [&](const Vals& x) {
    if (!isWide) return builder.intrinsic("llvm.x86.vcvtps2ph.256", {x[0], code});
    const Val all = builder.integer(16, -1);
    return builder.intrinsic("llvm.x86.avx512.mask.vcvtps2ph.512", {x[0], code, all, all});
  });
}

/// Whether a directed rounding moves a value of this sign away from zero.
Val goesOut(Direction direction, Val isNegative) {
  if (direction == Direction::Zero) return isNegative.like(0);
  return direction == Direction::Down ? isNegative : ~isNegative;
}

/// The magnitude of a single, rounded to the format's precision but not limited to its range.
Val roundMagnitude(const FloatFormat& format, Val size, Direction direction, Val isNegative) {
  const FloatFormat single(Type::F32);
  Val dropped = size.like(single.mantissaBits - format.mantissaBits);
  if (format.exponentBits < single.exponentBits) {
    // Rebias. Below the least normal number, the hidden bit shows and more bits drop.
    const Val least = size.like(single.bias() - format.bias() + 1);
    const Val exponent = maximum(minimum(size >> single.mantissaBits, least), size.like(1));
    size = size - ((exponent - 1) << single.mantissaBits);
    dropped = minimum(dropped + least - exponent, size.like(31));
  }
  const Val half = size.like(1) << (dropped - 1);
  switch (direction) {
  case Direction::Nearest: return (size + (half - 1) + (size >> dropped & 1)) >> dropped;
  case Direction::NearestAway: return (size + half) >> dropped;
  default: return select(goesOut(direction, isNegative), size + (half * 2 - 1), size) >> dropped;
  }
}

Val narrowSingle(const FloatFormat& format, Val real, Direction direction, bool staysFinite) {
  const FloatFormat single(Type::F32);
  const Val bits = asInteger(real);
  const Val size = bits & single.magnitudeMask();
  const Val isNegative = less(bits, bits.like(0), true);
  const Val rounded = roundMagnitude(format, size, direction, isNegative);

  Val limit = size.like(staysFinite ? format.largestFinite() : format.largestNumber());
  if (direction != Direction::Nearest && direction != Direction::NearestAway) {
    const Val mayOverflow =
        goesOut(direction, isNegative) | equal(size, size.like(single.exponentMask()));
    limit = select(mayOverflow, limit, size.like(format.largestFinite()));
  }
  const bool needsLimit = staysFinite || format.exponentBits < single.exponentBits;
  const unsigned signAt = format.exponentBits + format.mantissaBits;
  const Val number = (needsLimit ? minimum(rounded, limit) : rounded) | (bits >> 31) << signAt;
  return select(jit::isNan(real), size.like(format.magnitudeMask()), number);
}

} // namespace

FloatFormat::FloatFormat(Type type) : type(type) {
  switch (type) {
  case Type::E4M3: exponentBits = 4; break;
  case Type::E5M2:
  case Type::F16: exponentBits = 5; break;
  case Type::BF16:
  case Type::TF32:
  case Type::F32: exponentBits = 8; break;
  case Type::F64: exponentBits = 11; break;
  default: fail("'{}' is not a float format", info(type).name);
  }
  mantissaBits = type == Type::TF32 ? 10 : bitsOf(type) - exponentBits - 1;
}

int64_t FloatFormat::magnitudeMask() const {
  return static_cast<int64_t>(lowMask(exponentBits + mantissaBits));
}

int64_t FloatFormat::exponentMask() const {
  return magnitudeMask() >> mantissaBits << mantissaBits;
}

int64_t FloatFormat::largestFinite() const {
  return (type == Type::E4M3 ? magnitudeMask() : exponentMask()) - 1;
}

int64_t FloatFormat::largestNumber() const {
  return type == Type::E4M3 ? largestFinite() : exponentMask();
}

Val FloatFormat::isNan(Val a) const {
  if (a.bits() >= 32) return jit::isNan(asFloat(a));
  return less(a.like(largestNumber()), a & magnitudeMask(), true);
}

Val FloatFormat::flush(Val a) const {
  if (a.hasTag(flushedTag)) return a;
  return markFlushed(select(equal(a & exponentMask(), a.like(0)), a & signBit(), a));
}

Val FloatFormat::flushRounded(Val a, Val twice) const {
  const Val upperExponent = twice & (exponentMask() - (int64_t{1} << mantissaBits));
  return markFlushed(select(equal(upperExponent, a.like(0)), a & signBit(), a));
}

Val FloatFormat::saturate(Val a) const {
  if (a.bits() < 32) return minimum(select(isNan(a), a.like(0), relu(a)), a.like(one()));
  const Val real = asFloat(a);
  const Val positive = select(less(real.like(0), real), real, real.like(0));
  return asInteger(select(less(positive, real.like(1)), positive, real.like(1)));
}

Val FloatFormat::relu(Val a) const {
  return select(isNan(a), a & magnitudeMask(), maximum(a, a.like(0), true));
}

Val FloatFormat::clamp(const ir::Operation& operation, Val a) const {
  if (operation.saturate) return saturate(a);
  if (!operation.relu) return a;
  return type == Type::TF32 ? FloatFormat(Type::F32).relu(a) : relu(a);
}

Val FloatFormat::widen(Val a) const {
  if (a.bits() >= 32) return asFloat(a);
  if (type == Type::BF16) return asFloat(resize(a, 32) << 16);
  // Unfenced, LLVM would move later ops back into halves, which it computes a lane at a time.
  if (type == Type::F16 && a.builder().host().f16c) return fenced(resizeFloat(asFloat(a), 32));

  const FloatFormat single(Type::F32);
  const Val bits = resize(a, 32, true);
  const Val size = bits & magnitudeMask();
  const Val aligned = size << (single.mantissaBits - mantissaBits);
  const Val finite =
      asFloat(aligned) * asFloat(aligned).likeFloat(std::exp2(single.bias() - bias()));
  const Val isSpecial = less(size.like(largestFinite()), size, true);
  return asFloat(select(isSpecial, aligned | single.exponentMask(), asInteger(finite)) |
                 (bits & single.signBit()));
}

Val FloatFormat::narrow(Val real, Direction direction, bool staysFinite) const {
  if (type == Type::F64) return asInteger(resizeFloat(real, 64));
  if (type == Type::F32) return asInteger(roundedToSingle(real, direction));
  real = roundedToSingle(real, Direction::Odd);
  if (type == Type::F16 && real.builder().host().f16c && !staysFinite)
    return halfFromSingle(real, direction);
  const Val bits = narrowSingle(*this, real, direction, staysFinite);
  // TF32 sits at the top of its word.
  return resize(bits, bitsOf(type)) << (bitsOf(type) - 1 - exponentBits - mantissaBits);
}

Val markFlushed(Val a) { return a.tag(flushedTag); }

} // namespace heddle::jit
