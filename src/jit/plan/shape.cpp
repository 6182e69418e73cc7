#include "jit/plan/shape.h"

#include "support/bits.h"

#include <algorithm>
#include <bit>

namespace heddle::jit {

using ir::Op;

namespace {

uint64_t fillDown(uint64_t value) { return lowMask(std::bit_width(value)); }
unsigned trailingZeros(uint64_t value) { return std::countr_zero(value); }
bool isNonNegative(const Shape& a, unsigned bits) { return a.max <= lowMask(bits - 1); }

/// An unsigned bound on the result.
uint64_t bound(const ir::Operation& operation, std::span<const Shape> sources, unsigned bits) {
  const uint64_t all = lowMask(bits);
  if (sources.empty()) return all;
  const Shape& a = sources.front();
  const Shape& b = sources.back();
  const bool plain =
      !isSigned(operation.type) || (isNonNegative(a, bits) && isNonNegative(b, bits));
  uint64_t result = 0;
  switch (operation.op) {
  case Op::Move: return a.max;
  case Op::Add: return __builtin_add_overflow(a.max, b.max, &result) ? all : result;
  case Op::Mul: return __builtin_mul_overflow(a.max, b.max, &result) ? all : result;
  case Op::Shl: return b.max < bits && a.max <= all >> b.max ? a.max << b.max : all;
  case Op::Shr: return plain ? a.max >> std::min<uint64_t>(b.known.value_or(0), 63) : all;
  case Op::And: return std::min(a.max, b.max);
  case Op::Or:
  case Op::Xor: return a.ones | b.ones;
  case Op::Min: return plain ? std::min(a.max, b.max) : all;
  case Op::Max: return plain ? std::max(a.max, b.max) : all;
  case Op::Div: return plain && b.known.value_or(0) != 0 ? a.max / b.max : all;
  case Op::Rem: return plain && b.known.value_or(0) != 0 ? b.max - 1 : all;
  case Op::Select: return std::max(sources[1].max, b.max);
  case Op::Resize:
    return !isSigned(operation.sourceType) || isNonNegative(a, bitsOf(operation.sourceType)) ? a.max
                                                                                             : all;
  case Op::BitExtract: return !isSigned(operation.type) && b.max < bits ? lowMask(b.max) : all;
  default: return all;
  }
}

/// The bits that may be set in the result, given those of the sources in `field`.
uint64_t possibleOnes(const ir::Operation& operation, std::span<const Shape> sources, unsigned bits,
                      uint64_t Shape::* field) {
  constexpr uint64_t all = ~uint64_t{0};
  if (sources.empty()) return all;
  const uint64_t a = sources.front().*field, b = sources.back().*field;
  const std::optional<uint64_t> count = sources.back().known;
  switch (operation.op) {
  case Op::Move: return a;
  case Op::Add: return (a & b) == 0 ? a | b : ~lowMask(trailingZeros(a | b));
  case Op::Sub:
  case Op::Min:
  case Op::Max: return ~lowMask(trailingZeros(a | b));
  case Op::Rem: return count.value_or(0) != 0 ? ~lowMask(trailingZeros(a | b)) : all;
  case Op::Mul:
    return count && std::has_single_bit(b) ? a * b : ~lowMask(trailingZeros(a) + trailingZeros(b));
  case Op::Shl: return count && *count < bits ? a << *count : ~lowMask(trailingZeros(a));
  case Op::Shr:
    if (!count || *count >= bits) return all;
    return isSigned(operation.type) ? signExtend(a, bits) >> *count : a >> *count;
  case Op::And: return a & b;
  case Op::Or:
  case Op::Xor: return a | b;
  case Op::Select: return sources[1].*field | b;
  case Op::Resize:
    return isSigned(operation.sourceType) ? signExtend(a, bitsOf(operation.sourceType)) : a;
  default: return all;
  }
}

/// If the lanes differ only in bits that lane 0 has clear, so that nothing carries: those bits.
std::optional<uint64_t> laneField(const Shape& a) {
  if (!a.isExact() || a.dynamic != 0) return std::nullopt;
  uint64_t field = 0;
  for (const int64_t stride : a.strides) {
    if (stride == 0) continue;
    if (stride < 0 || !std::has_single_bit(uint64_t(stride)) ||
        ((field | a.baseOnes) & stride) != 0)
      return std::nullopt;
    field |= stride;
  }
  return field;
}

/// Whether all lanes of `a` lie in one aligned run that multiples of `unit` cannot split.
bool isWithinUnit(const Shape& a, uint64_t unit) {
  const std::optional<uint64_t> field = laneField(a);
  return field && *field <= lowMask(trailingZeros(unit));
}

Shape withKind(Shape::Kind kind) { return {.kind = kind}; }

template <class Map>
Shape mapStrides(const Shape& a, Shape::Kind kind, Map map) {
  Shape result{.kind = kind, .dynamic = a.dynamic};
  std::ranges::transform(a.strides, result.strides.begin(), map);
  return result;
}

Shape guess(const Shape& a) { return mapStrides(a, Shape::Guessed, std::identity()); }

Shape::Kind derived(const Shape& a, const Shape& b) {
  return a.isExact() && b.isExact() ? Shape::Linear : Shape::Guarded;
}

Shape sum(const Shape& a, const Shape& b, uint64_t sign) {
  Shape result{.kind = derived(a, b), .dynamic = uint8_t(a.dynamic | b.dynamic)};
  for (unsigned bit = 0; bit < maxLaneBits; ++bit)
    if (!result.isDynamic(bit))
      result.strides[bit] = int64_t(a.strides[bit] + sign * b.strides[bit]);
  return result;
}

Shape scaled(const Shape& a, const Shape& by, std::optional<uint64_t> factor) {
  Shape result =
      mapStrides(a, derived(a, by), [&](int64_t stride) { return stride * factor.value_or(0); });
  for (unsigned bit = 0; bit < maxLaneBits && !factor; ++bit)
    if (a.strides[bit] != 0) result.dynamic |= 1U << bit;
  return result;
}

/// For ops that act on each bit alone: exact if the lanes differ in a field, otherwise a guess.
template <class Map>
Shape bitwise(const Shape& a, Map map) {
  if (laneField(a)) return mapStrides(a, Shape::Linear, map);
  // Neighbours that lie an unknown distance apart share no pattern of bits.
  const bool plausible = !a.isDynamic(0) && std::ranges::all_of(a.strides, [](int64_t stride) {
    return stride == 0 || std::has_single_bit(uint64_t(stride));
  });
  return plausible ? mapStrides(a, Shape::Guessed, map) : withKind(Shape::Varying);
}

Shape logical(Op op, const Shape& a, const Shape& b) {
  if (op != Op::And && (a.ones & b.ones) == 0) return sum(a, b, 1);
  if (b.known) {
    return bitwise(a, [&](int64_t stride) {
      const bool isSet = (stride & *b.known) != 0;
      if (op == Op::Xor) return isSet ? -stride : stride;
      return isSet == (op == Op::And) ? stride : 0;
    });
  }
  // Wrapping by a mask, or a butterfly's partner, leaves most groups in order.
  return b.isFlat() ? guess(a) : a.isFlat() ? guess(b) : withKind(Shape::Varying);
}

Shape quotient(const ir::Operation& operation, const Shape& a, const Shape& b, unsigned bits) {
  const bool isRemainder = operation.op == Op::Rem;
  const uint64_t divisor = b.known.value_or(0);
  const bool plain =
      !isSigned(operation.type) || (isNonNegative(a, bits) && isNonNegative(b, bits));
  if (plain && std::has_single_bit(divisor))
    return bitwise(
        a, [&](uint64_t stride) { return isRemainder ? stride % divisor : stride / divisor; });
  if (plain && divisor != 0 && isWithinUnit(a, divisor))
    return isRemainder ? mapStrides(a, Shape::Linear, std::identity()) : withKind(Shape::Uniform);
  // A flat index split into row and column: most groups lie within one row, if rows are long.
  constexpr uint64_t longRow = 128;
  if (!b.isFlat() || (b.known && divisor < longRow)) return withKind(Shape::Varying);
  return isRemainder ? guess(a) : withKind(Shape::Guessed);
}

Shape extended(const ir::Operation& operation, const Shape& a, unsigned bits) {
  const unsigned from = bitsOf(operation.sourceType);
  const bool cannotWrap = bits <= from || isNonNegative(a, from) || laneField(a);
  return mapStrides(a, a.isExact() && cannotWrap ? Shape::Linear : Shape::Guarded, std::identity());
}

/// A comparison is uniform if its bound cannot fall among the lanes, as in `threadIdx.x < 32`.
bool comparesAlike(ir::Comparison comparison, const Shape& a, const Shape& b) {
  using enum ir::Comparison;
  if (b.kind != Shape::Uniform) return false;
  if (comparison == Lt || comparison == Ge) return isWithinUnit(a, b.ones);
  return (comparison == Le || comparison == Gt) && b.known && isWithinUnit(a, *b.known + 1);
}

/// A clamp or a boundary case: most groups take the side that has strides.
Shape choice(const Shape& a, const Shape& b) {
  if (a.isFlat() == b.isFlat()) return a.isFlat() ? withKind(Shape::Varying) : meet(a, b);
  return guess(a.isFlat() ? b : a);
}

Shape stridesOf(const ir::Operation& operation, std::span<const Shape> sources, unsigned bits) {
  if (std::ranges::all_of(sources, [](const Shape& s) { return s.kind == Shape::Uniform; }))
    return withKind(Shape::Uniform);
  const Shape& a = sources[operation.op == Op::Select ? 1 : 0];
  const Shape& b = sources.back();
  const Shape varying = withKind(Shape::Varying);
  if (!a.hasStrides() || !b.hasStrides()) return varying;
  if (operation.op == Op::Compare)
    return comparesAlike(operation.modeAs<ir::Comparison>(), a, b) ? withKind(Shape::Uniform)
                                                                   : varying;
  if (bits == 1) return varying;

  switch (operation.op) {
  case Op::Move: return mapStrides(a, derived(a, a), std::identity());
  case Op::Add: return sum(a, b, 1);
  case Op::Sub: return sum(a, b, ~uint64_t{0});
  case Op::Mul:
    return b.isFlat() ? scaled(a, b, b.known) : a.isFlat() ? scaled(b, a, a.known) : varying;
  case Op::Shl:
    if (!b.isFlat()) return varying;
    return scaled(a, b,
                  b.known ? std::optional(lowMask(std::min<uint64_t>(*b.known, 64)) + 1)
                          : std::nullopt);
  case Op::Shr:
    if (!b.known || *b.known >= bits) return varying;
    return bitwise(a, [&](int64_t stride) { return stride >> *b.known; });
  case Op::And:
  case Op::Or:
  case Op::Xor: return a.known ? logical(operation.op, b, a) : logical(operation.op, a, b);
  case Op::Div:
  case Op::Rem: return quotient(operation, a, b, bits);
  case Op::Resize: return extended(operation, a, bits);
  case Op::Min:
  case Op::Max:
  case Op::Select: return choice(a, b);
  default: return varying;
  }
}

} // namespace

Shape Shape::any(Kind kind, unsigned bits) {
  return {.kind = kind, .max = lowMask(bits), .ones = lowMask(bits), .baseOnes = lowMask(bits)};
}

Shape Shape::constant(uint64_t contents) {
  return {
      .kind = Uniform, .max = contents, .ones = contents, .baseOnes = contents, .known = contents};
}

int64_t Shape::knownOffset(unsigned lane) const {
  uint64_t offset = 0;
  for (unsigned bit = 0; bit < maxLaneBits; ++bit)
    offset += (lane >> bit & 1) != 0 ? strides[bit] : 0;
  return static_cast<int64_t>(offset);
}

Shape Shape::asVector(bool keepStrides) const {
  Shape result = keepStrides && hasStrides() ? guess(*this) : withKind(Varying);
  result.max = max;
  result.ones = result.baseOnes = ones;
  return result;
}

Shape transfer(const ir::Operation& operation, std::span<const Shape> sources, unsigned bits) {
  Shape result = stridesOf(operation, sources, bits);
  for (int64_t& stride : result.strides) stride = signExtend(stride, bits);
  if (result.kind == Shape::Linear && result.isFlat()) result.kind = Shape::Uniform;

  result.max = std::min(bound(operation, sources, bits), lowMask(bits));
  result.ones = possibleOnes(operation, sources, bits, &Shape::ones) & fillDown(result.max);
  result.max = std::min(result.max, result.ones);
  result.baseOnes = result.ones;
  if (result.isExact()) result.baseOnes &= possibleOnes(operation, sources, bits, &Shape::baseOnes);
  if (result.kind == Shape::Uniform) result.ones = result.baseOnes;
  return result;
}

Shape meet(const Shape& a, const Shape& b) {
  if (a.kind == Shape::Unvisited) return meet(b, b);
  if (b.kind == Shape::Unvisited) return meet(a, a);
  Shape result = withKind(Shape::Varying);
  if (a.kind == Shape::Uniform && b.kind == Shape::Uniform) {
    result.kind = Shape::Uniform;
  } else if (a.hasStrides() && b.hasStrides()) {
    result = guess(a);
    for (unsigned bit = 0; bit < maxLaneBits; ++bit) {
      if (!b.isDynamic(bit) && a.strides[bit] == b.strides[bit]) continue;
      result.dynamic |= 1U << bit;
      result.strides[bit] = 0;
    }
  }
  result.max = std::max(a.max, b.max);
  result.ones = result.baseOnes = a.ones | b.ones;
  return result;
}

} // namespace heddle::jit
