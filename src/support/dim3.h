#pragma once

#include <cstdint>

namespace heddle {

inline constexpr unsigned warpSize = 32;

/// The shape of a grid or block, or a position in one.
struct Dim3 {
  uint32_t x = 1, y = 1, z = 1;

  constexpr uint64_t volume() const { return uint64_t{x} * y * z; }
  constexpr uint32_t operator[](unsigned axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  /// The position of element `index`, with x varying fastest.
  constexpr Dim3 position(uint64_t index) const {
    return {uint32_t(index % x), uint32_t(index / x % y), uint32_t(index / x / y)};
  }
  bool operator==(const Dim3&) const = default;
};

} // namespace heddle
