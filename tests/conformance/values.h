#pragma once

#include "conformance/forms.h"

#include <cstdint>
#include <optional>

// The operands that forms are run on. Any change to them calls for a new recording.
namespace heddle::conformance {

constexpr unsigned caseCount = 4096;

/// One operand in every case, zero-extended.
using Column = std::vector<uint64_t>;

/// A binary floating-point format, or that of each half of a pair.
struct FloatFormat {
  unsigned exponentBits, mantissaBits;

  static std::optional<FloatFormat> of(const Operand& operand);
  unsigned bits() const { return 1 + exponentBits + mantissaBits; }
  int bias() const { return (1 << (exponentBits - 1)) - 1; }
  double decode(uint64_t contents) const;
};

/// Every pair of edge values for `a` and `b`, and then seeded random ones. Fewer `cases` are an
/// even sample of those.
Column makeInput(const Operand& operand, unsigned element = 0, unsigned cases = caseCount);

/// Gives all NaNs one value, so that their payloads do not count.
Column withoutPayloads(const Operand& operand, Column column);

} // namespace heddle::conformance
