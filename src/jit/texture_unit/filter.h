#pragma once

#include "jit/texture_unit/coordinates.h"

// The arithmetic on texels, bit for bit that of an H100, except that a blend of signed bytes may
// differ by 1 in 32767.
namespace heddle::jit::batch {

/// The float for each sRGB byte.
const std::array<float, 256>& srgbTable();

inline Ints widenHalves(Ints halves) {
  const Ints shifted = (halves & 0x7fff) << 13;
  const auto finite = Ints(Floats(shifted) * 0x1p112F);
  return (halves >> 15 << 31) | (shifted >= 0x7c00 << 13 ? shifted | 0x7f800000 : finite);
}

/// An integer as the bits of a fraction of `one`.
inline Ints normalize(Ints value, int one) {
  return Ints(greater(convert<Floats>(value) / static_cast<float>(one), Floats{} - 1));
}

/// Blends one channel of floats, or of halves that were widened to floats.
class FloatBlend {
public:
  /// Adds up to four texels. Each is first cut to 4 bits below the precision of the largest.
  void add(const std::array<Texels, 4>& texels, unsigned channel,
           const std::array<Ints, 4>& weights, unsigned count, bool isHalf) {
    std::array<Ints, 4> used;
    Ints largest{};
    for (unsigned i = 0; i < count; ++i) {
      used[i] = weights[i] != 0 ? flushDenormals(texels[i][channel]) : Ints{} + signBit;
      largest = greater(largest, exponentOf(used[i]));
    }
    for (unsigned i = 0; i < count; ++i) {
      const Ints cut = greater(largest - exponentOf(used[i]) + (isHalf ? 13 - 4 : -4), Ints{});
      const Ints kept = used[i] & (Ints{} - 1) << (cut > 23 ? Ints{} + 31 : cut);
      sum_ += convert<Doubles>(Floats(kept)) * convert<Doubles>(weights[i]);
    }
  }

  /// Ties round away from zero.
  Ints result(bool isHalf) const {
    const uint64_t unit = uint64_t{1} << (52 - (isHalf ? 10 : 23));
    const Longs rounded = (Longs(sum_ * (1.0 / wholeWeight)) + unit / 2) & -unit;
    auto value = convert<Floats>(Doubles(rounded));
    if (isHalf) {
      constexpr float step = 0x1p-24F; // Of denormal halves.
      const Floats steps = within(value, -1.0F, 1.0F) / step;
      const Ints whole = convert<Ints>(magnitude(steps) + 0.5F);
      const auto small = Floats(Ints(convert<Floats>(whole) * step) | (Ints(value) & signBit));
      value = magnitude(value) < 0x1p-14F ? small : value;
    }
    return Ints(magnitude(value)) > 0x7f800000 ? Ints{} + INT32_MAX : flushDenormals(Ints(value));
  }

private:
  Doubles sum_ = -Doubles{};
};

/// The bits of a weighted sum of normalised integers, which is rounded to 16 bits.
inline Ints normalizeBlend(Ints sum, const TexelFormat& format) {
  const bool isSigned = format.kind == TexelFormat::Kind::Signed;
  if (format.channelBytes == 1) sum = isSigned ? sum * 258 + (sum >> 7) : sum * 257;
  return normalize((sum + wholeWeight / 2) >> fractionBits, isSigned ? INT16_MAX : UINT16_MAX);
}

} // namespace heddle::jit::batch
