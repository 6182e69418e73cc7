#pragma once

#include "jit/ops/rounding.h"

// The bits of each float format. Values are integers unless they are said to be floats.
namespace heddle::jit {

struct FloatFormat {
  ir::Type type; ///< Not a packed one.
  unsigned exponentBits = 0, mantissaBits = 0;

  explicit FloatFormat(ir::Type type);

  int64_t bias() const { return (int64_t{1} << (exponentBits - 1)) - 1; }
  int64_t signBit() const { return ~magnitudeMask(); }
  int64_t magnitudeMask() const;
  int64_t exponentMask() const;
  int64_t one() const { return bias() << mantissaBits; }
  /// E4M3 has no infinity, and only one NaN of each sign.
  int64_t largestFinite() const;
  int64_t largestNumber() const;

  Val isNan(Val a) const;
  /// Denormals become zeros of the same sign.
  Val flush(Val a) const;
  /// The same for a rounded result. The hardware flushes one that is too small at full precision,
  /// even if rounding it as a denormal would make it normal, so this needs `twice` the result too.
  Val flushRounded(Val a, Val twice) const;
  /// To [0, 1], with NaN as 0.
  Val saturate(Val a) const;
  /// Negative numbers become 0.
  Val relu(Val a) const;
  /// Applies the operation's `saturate` or `relu`.
  Val clamp(const ir::Operation& operation, Val a) const;

  /// As a float: a double for F64, and otherwise a single.
  Val widen(Val a) const;
  /// From a float or double. With `staysFinite`, overflow and infinity give the largest number.
  Val narrow(Val real, Direction direction, bool staysFinite = false) const;
};

/// Records that `a` is no denormal, so that `flush` can leave it alone.
Val markFlushed(Val a);

} // namespace heddle::jit
