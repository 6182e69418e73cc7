#pragma once

#include <array>
#include <cstdint>

// The lanes that the texture unit works on at once, as the compiler's own vectors. A cast between
// them keeps the bits, and a comparison gives -1 where it holds.
namespace heddle::jit::batch {

inline constexpr unsigned lanes = 8;

using Ints = int32_t __attribute__((vector_size(lanes * 4)));
using Words = uint32_t __attribute__((vector_size(lanes * 4)));
using Floats = float __attribute__((vector_size(lanes * 4)));
// Half of the lanes fill one of the host's registers.
using Longs = uint64_t __attribute__((vector_size(lanes * 4)));
using Doubles = double __attribute__((vector_size(lanes * 4)));
using HalfOfFloats = float __attribute__((vector_size(lanes * 2)));

/// The bits of each channel.
using Texels = std::array<Ints, 4>;

inline constexpr int32_t signBit = INT32_MIN;

template <class To, class From>
To convert(From from) {
  return __builtin_convertvector(from, To);
}

template <class Vector>
Vector lesser(Vector a, Vector b) {
  return a < b ? a : b;
}
template <class Vector>
Vector greater(Vector a, Vector b) {
  return a > b ? a : b;
}
/// NaN counts as 0.
template <class Vector, class Scalar>
Vector within(Vector a, Scalar low, Scalar high) {
  const Vector number = a >= low || a <= high ? a : Vector{};
  return lesser(greater(number, Vector{} + low), Vector{} + high);
}

inline Floats magnitude(Floats a) { return Floats(Ints(a) & ~signBit); }
inline Ints exponentOf(Ints bits) { return bits >> 23 & 0xff; }
inline Ints flushDenormals(Ints bits) { return exponentOf(bits) == 0 ? bits & signBit : bits; }

inline Ints roundDown(Floats a) {
  const Ints whole = convert<Ints>(a);
  return whole + (convert<Floats>(whole) > a);
}

template <unsigned half>
Doubles widen(Floats a) {
  constexpr int i = half * lanes / 2;
  return Doubles{a[i], a[i + 1], a[i + 2], a[i + 3]};
}

template <unsigned half>
Longs widen(Words a) {
  constexpr int i = half * lanes / 2;
  return Longs(__builtin_shufflevector(a, Words{}, i, 8, i + 1, 8, i + 2, 8, i + 3, 8));
}

inline Floats narrow(Doubles low, Doubles high) {
  return __builtin_shufflevector(convert<HalfOfFloats>(low), convert<HalfOfFloats>(high), 0, 1, 2,
                                 3, 4, 5, 6, 7);
}

/// Runs `body` for 0 to `count` - 1, unrolled so that the arrays it indexes stay in registers.
template <unsigned most, class Body>
void repeat(unsigned count, const Body& body) {
#pragma GCC unroll 4
  for (unsigned i = 0; i < most; ++i)
    if (i < count) body(i);
}

inline bool any(Ints mask) {
  const auto parts = Longs(mask);
  return (parts[0] | parts[1] | parts[2] | parts[3]) != 0;
}

} // namespace heddle::jit::batch
