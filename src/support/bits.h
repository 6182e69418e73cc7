#pragma once

#include <bit>
#include <cstdint>

namespace heddle {

constexpr uint64_t ceilDiv(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }
constexpr uint64_t roundUp(uint64_t value, uint64_t unit) { return ceilDiv(value, unit) * unit; }

/// Ones in the low `bits` bits, for 0 to 64.
constexpr uint64_t lowMask(unsigned bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }

constexpr int64_t signExtend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

/// Visits the position of each set bit, lowest first.
template <class Visit>
void forEachBit(uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

} // namespace heddle
