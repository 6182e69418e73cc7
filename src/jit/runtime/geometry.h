#pragma once

#include "support/bits.h"
#include "support/dim3.h"

namespace heddle::jit {

inline constexpr unsigned maxLaneBits = 6;

/// How a block's threads are laid over SIMD lanes. Threads are numbered over `padded`, x fastest,
/// and each run of `lanes` numbers is a *group*, which executes together.
struct Geometry {
  Dim3 block;
  /// Rows widened so that groups meet them at a power of two. The extra threads exit at once.
  Dim3 padded;
  uint32_t lanes = warpSize;
  uint32_t maxGridX = 0;
  Dim3 cluster;
  bool isExplicitCluster = false;
  /// Whether compiled code has x and y swapped, as `block` and `padded` then have.
  bool isTransposed = false;

  /// From the program's axes to the code's, or back.
  Dim3 oriented(Dim3 value) const { return isTransposed ? Dim3{value.y, value.x, value.z} : value; }
  uint32_t groups() const { return static_cast<uint32_t>(ceilDiv(padded.volume(), lanes)); }
};

} // namespace heddle::jit
