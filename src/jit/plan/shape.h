#pragma once

#include "ir/function.h"
#include "jit/runtime/geometry.h"

#include <array>
#include <span>

namespace heddle::jit {

/// How a value differs from lane to lane.
///
/// A value with *strides* is lane 0's value plus `strides[b]` for each bit `b` set in the lane's
/// number. That describes thread ids, their bit fields, and their multiples by uniform values, and
/// so nearly every regular address.
struct Shape {
  enum Kind : uint8_t {
    Unvisited,
    Uniform, ///< The same in all lanes.
    Linear,  ///< Has strides, always.
    Guarded, ///< Has strides if a scalar test passes: no extension wrapped, no guess was wrong.
    Guessed, ///< A vector that probably has strides, which a vector test can confirm.
    Varying,
  };

  Kind kind = Unvisited;
  uint8_t dynamic = 0; ///< Bit `b` is set if stride `b` is known only at run time, and 0 here.
  std::array<int64_t, maxLaneBits> strides{};
  uint64_t max = 0;              ///< An unsigned bound on every active lane.
  uint64_t ones = 0;             ///< The bits that may be set in an active lane.
  uint64_t baseOnes = 0;         ///< The bits that may be set in lane 0 of an exact shape.
  std::optional<uint64_t> known; ///< The contents of a constant.

  /// Nothing is known of the contents.
  static Shape any(Kind kind, unsigned bits);
  static Shape constant(uint64_t contents);

  bool isExact() const { return kind == Uniform || kind == Linear; }
  bool hasStrides() const { return kind != Unvisited && kind != Varying; }
  bool isDynamic(unsigned bit) const { return (dynamic >> bit & 1) != 0; }
  /// Uniform, or expected to be.
  bool isFlat() const { return hasStrides() && dynamic == 0 && strides == decltype(strides){}; }
  /// How far `lane` is from lane 0, leaving out the dynamic strides.
  int64_t knownOffset(unsigned lane) const;
  /// The same facts, about a vector that is not derived from its strides.
  Shape asVector(bool keepStrides) const;
  bool operator==(const Shape&) const = default;
};

/// The shape of result `bits` wide of a pure op.
Shape transfer(const ir::Operation& operation, std::span<const Shape> sources, unsigned bits);

/// The shape of a value that is one of `a` and `b`, by a choice that all lanes share.
Shape meet(const Shape& a, const Shape& b);

} // namespace heddle::jit
