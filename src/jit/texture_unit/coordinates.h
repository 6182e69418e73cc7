#pragma once

#include "jit/texture.h"
#include "jit/texture_unit/batch.h"

// From a fetch's coordinates to texels and weights, in the fixed point of an H100.
namespace heddle::jit::batch {

inline constexpr int fractionBits = 8, wholeWeight = 1 << fractionBits;

using Vector3 = std::array<Floats, 3>;

/// The texels on both sides of a coordinate. An index outside the image means the border.
struct Neighbours {
  Ints low{}, high{};
  Ints highWeight{};
};

inline bool repeats(AddressMode mode) {
  return mode == AddressMode::Wrap || mode == AddressMode::Mirror;
}

/// How many bits of a normalised coordinate's fraction are kept, or 0 if they are not normalised.
inline unsigned coordinateBits(const Texture& texture) {
  if (!texture.normalizesCoordinates) return 0;
  const Image& image = texture.levels[0];
  const uint32_t size = greater(image.width, image.height);
  return size <= 1 << 13 ? 21 : size <= 1 << 14 ? 22 : 23;
}

/// A coordinate in texels, rounded down to one more bit than a weight has. `kept` is as above.
inline Ints fixedPoint(Floats coordinate, int size, AddressMode mode, unsigned kept) {
  constexpr int bits = fractionBits + 1;
  constexpr float margin = 10; // No offset leads back into the image from here.
  auto x = Floats(flushDenormals(Ints(coordinate)));
  if (kept == 0)
    return roundDown(within(x, -margin, static_cast<float>(size) + margin) * (1 << bits));

  x = repeats(mode) ? within(x, -0x1p24F, 0x1p24F) : within(x, -margin, margin);
  if (repeats(mode)) x -= convert<Floats>(convert<Ints>(x / 2) * 2);
  const unsigned spare = kept - bits;
  const Ints scaled = roundDown(x * static_cast<float>(1 << kept));
  return (scaled >> spare) * size + ((scaled & ((1 << spare) - 1)) * size >> spare);
}

inline Ints applyAddressMode(Ints index, int size, AddressMode mode) {
  if (mode == AddressMode::Border) return index;
  if (mode == AddressMode::Clamp) return lesser(greater(index, Ints{}), Ints{} + (size - 1));
  const int period = mode == AddressMode::Wrap ? size : 2 * size;
  index -= roundDown((convert<Floats>(index) + 0.5F) / static_cast<float>(period)) * period;
  return mode == AddressMode::Wrap ? index : lesser(index, period - 1 - index);
}

inline Ints nearest(Ints fixed, Ints offset, int size, AddressMode mode) {
  return applyAddressMode((fixed >> (fractionBits + 1)) + offset, size, mode);
}

inline Neighbours neighbours(Ints fixed, Ints offset, int size, AddressMode mode) {
  const Ints fromCentres = ((fixed + 1) >> 1) - wholeWeight / 2;
  const Ints index = (fromCentres >> fractionBits) + offset;
  const Ints low = applyAddressMode(index, size, mode);
  const Ints high = applyAddressMode(index + 1, size, mode);
  const Ints isClamped = mode == AddressMode::Clamp ? low == high : Ints{};
  return {low, high, fromCentres & (wholeWeight - 1) & ~isClamped};
}

/// The part of `weight` that a second weight stands for.
inline Ints share(Ints weight, Ints fraction) {
  return (weight * fraction + wholeWeight / 2) >> fractionBits;
}

/// Splits `total` among four texels, with x varying fastest.
inline std::array<Ints, 4> bilinearWeights(Ints total, Ints x, Ints y) {
  const Ints right = share(total, x), left = total - right;
  const Ints first = share(left, wholeWeight - y), last = share(right, y);
  return {first, right - last, left - first, last};
}

/// The face of a cube at which a direction points: +x, -x, +y, -y, +z or -z.
inline Ints faceOf(const Vector3& direction) {
  const auto [x, y, z] = direction;
  const Ints onZ = magnitude(z) >= greater(magnitude(x), magnitude(y));
  return onZ ? 4 - (z < 0) : magnitude(y) >= magnitude(x) ? 2 - (y < 0) : -(x < 0);
}

/// A vector's parts along a face's rows, down its columns, and out of it.
inline Vector3 toFace(const Vector3& vector, Ints face) {
  const auto [x, y, z] = vector;
  const Floats sign = (face & 1) != 0 ? Floats{} - 1 : Floats{} + 1;
  const Ints onX = face < 2, onZ = face >= 4;
  return {onX   ? -sign * z
          : onZ ? sign * x
                : x,
          (onX | onZ) ? -y : sign * z,
          sign * (onX   ? x
                  : onZ ? z
                        : y)};
}

inline Vector3 fromFace(const Vector3& vector, Ints face) {
  const auto [s, t, out] = vector;
  const Floats sign = (face & 1) != 0 ? Floats{} - 1 : Floats{} + 1;
  const Ints onX = face < 2, onZ = face >= 4;
  return {onX   ? sign * out
          : onZ ? sign * s
                : s,
          (onX | onZ) ? -t : sign * out,
          onX   ? -sign * s
          : onZ ? sign * out
                : sign * t};
}

/// Where a direction meets its face, in normalised coordinates.
inline Vector3 project(const Vector3& direction, Ints face) {
  const auto [s, t, out] = toFace(direction, face);
  const Floats scale = out > 0 ? 0.5F / out : Floats{};
  return {s * scale + 0.5F, t * scale + 0.5F, Floats{}};
}

/// The hardware's estimate of a vector's length.
inline Floats roughLength(const Vector3& vector) {
  const Floats x = magnitude(vector[0]), y = magnitude(vector[1]), z = magnitude(vector[2]);
  const Floats low = lesser(x, y), high = greater(x, y);
  return greater(high, z) + greater(low, lesser(high, z)) * (11.0F / 32) + lesser(low, z) / 4;
}

/// The texels that a pixel spans, given the steps to its two neighbours. Diagonals count too.
inline Floats footprint(const Vector3& a, const Vector3& b) {
  const Floats diagonal = greater(roughLength({a[0] + b[0], a[1] + b[1], a[2] + b[2]}),
                                  roughLength({a[0] - b[0], a[1] - b[1], a[2] - b[2]}));
  return greater(greater(roughLength(a), roughLength(b)), diagonal * (11.0F / 16));
}

} // namespace heddle::jit::batch
