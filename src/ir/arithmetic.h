#pragma once

#include "ir/instruction.h"

// The `mode` of some arithmetic ops. The first of each is the plain form.
namespace heddle::ir {

enum class FmaMode : uint8_t {
  Fused,
  OutOfBounds, ///< Gives 0 for a factor that is the NaN with which a tensor copy pads.
};

/// Of an `FMul` that names no rounding: what a sum is given if the two are fused.
enum class FusedProduct : uint8_t { Exact, Truncated };
/// The multiply-add of compute capability 1.x is this and then an add.
inline constexpr Operation truncatedProduct{
    .op = Op::FMul, .type = Type::F32, .rounding = Rounding::Zero, .flush = true};

/// Of `FMin` and `FMax`, as flags.
enum class ExtremumMode : uint8_t {
  Number,       ///< A NaN loses to any number.
  KeepsNan = 1, ///< A NaN wins.
  XorSign = 2,  ///< Compares magnitudes, and takes the sign of the product.
};

constexpr bool has(ExtremumMode modes, ExtremumMode flag) {
  return (static_cast<unsigned>(modes) & static_cast<unsigned>(flag)) != 0;
}

/// What a conversion to a float gives for a value beyond its range.
enum class Overflow : uint8_t { AsRounded, LargestFinite };

/// What a `DotProduct` multiplies: four bytes by four, or two halves by two of the four bytes.
enum class DotMode : uint8_t { Bytes, HalvesByLowBytes, HalvesByHighBytes };

} // namespace heddle::ir
