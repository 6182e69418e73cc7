#pragma once

#include "jit/texture_unit/coordinates.h"

// The arithmetic on texels, as measured on an H100. A blend of signed bytes may differ from its by
// 1 in 32767, and one that cancels across slices or levels in its last bits.
namespace heddle::jit::batch {

/// The bits of the float for each sRGB byte. Each eight bytes share the exponent of their last,
/// which a blend aligns to: the bits in `srgbHeadroom` say how far that is above the float's own.
const std::array<int32_t, 256>& srgbTable();
inline constexpr int32_t srgbHeadroom = 7;

inline Ints widenHalves(Ints halves) {
  const Ints shifted = (halves & 0x7fff) << 13;
  const auto finite = Ints(Floats(shifted) * 0x1p112F);
  return (halves >> 15 << 31) | (shifted >= 0x7c00 << 13 ? shifted | 0x7f800000 : finite);
}

/// An integer as the bits of a fraction of `one`.
inline Ints normalize(Ints value, int one) {
  return Ints(greater(convert<Floats>(value) / static_cast<float>(one), Floats{} - 1));
}

/// How a channel is held between reading and blending. The last three are the bits of floats.
enum class Channel : uint8_t { Integer, Fraction, Float, Half, Srgb };

/// The texels around a position in one slice, with x varying fastest.
using Corners = std::array<Texels, 4>;

/// The weighted sum of one channel.
class Blend {
public:
  void add(const Corners& corners, unsigned channel, const std::array<Ints, 4>& weights,
           Channel kind) {
    if (kind == Channel::Fraction)
      return repeat<4>(4, [&](unsigned i) { whole_ += corners[i][channel] * weights[i]; });
    // Floats are aligned to the largest, and cut where its precision ends.
    const int precision = kind == Channel::Float ? 28 : kind == Channel::Half ? 15 : 8;
    const int headroom = kind == Channel::Srgb ? srgbHeadroom : 0;
    std::array<Ints, 4> used;
    Ints largest{};
    repeat<4>(4, [&](unsigned i) {
      used[i] = weights[i] != 0 ? flushDenormals(corners[i][channel]) : Ints{} + signBit;
      largest = greater(largest, exponentOf(used[i]) + (used[i] & headroom));
    });
    repeat<4>(4, [&](unsigned i) {
      const Ints cut = greater(largest - exponentOf(used[i]) + (24 - precision), Ints{});
      const auto kept = Floats(used[i] & Ints(~Words{} << Words(cut > 23 ? Ints{} + 31 : cut)));
      const auto weight = convert<Floats>(weights[i]);
      low_ += widen<0>(kept) * widen<0>(weight);
      high_ += widen<1>(kept) * widen<1>(weight);
    });
  }

  /// The bits of a float.
  Ints result(Channel kind, const TexelFormat& format) const {
    if (kind == Channel::Fraction) return fraction(format);
    const uint64_t unit = uint64_t{1} << (52 - (kind == Channel::Float ? 23 : 10));
    const auto roundAway = [&](Doubles sum) {
      return Doubles((Longs(sum * (1.0 / wholeWeight)) + unit / 2) & -unit);
    };
    Floats value = narrow(roundAway(low_), roundAway(high_));
    if (kind != Channel::Float) {
      constexpr float step = 0x1p-24F; // Of denormal halves.
      const Ints steps = convert<Ints>(within(magnitude(value), 0.0F, 1.0F) / step + 0.5F);
      const auto small = Floats(Ints(convert<Floats>(steps) * step) | (Ints(value) & signBit));
      value = magnitude(value) < 0x1p-14F ? small : value;
    }
    return Ints(magnitude(value)) > 0x7f800000 ? Ints{} + INT32_MAX : flushDenormals(Ints(value));
  }

private:
  /// It is rounded to 16 bits.
  Ints fraction(const TexelFormat& format) const {
    const bool isSigned = format.kind == TexelFormat::Kind::Signed;
    Ints sum = whole_;
    if (format.channelBytes == 1) sum = isSigned ? sum * 258 + (sum >> 7) : sum * 257;
    return normalize((sum + wholeWeight / 2) >> fractionBits, isSigned ? INT16_MAX : UINT16_MAX);
  }

  Ints whole_{};
  Doubles low_ = -Doubles{}, high_ = -Doubles{};
};

} // namespace heddle::jit::batch
