#pragma once

#include <cstdint>

// The named modes of a byte permutation. Each holds the 16-bit selector of `Op::Permute` for the
// four values of its own two-bit one, lowest first.
namespace heddle::ir::permute {

inline constexpr uint64_t forward = 0x6543'5432'4321'3210, backward = 0x0123'7012'6701'5670;
inline constexpr uint64_t clampLeft = 0x3333'3222'3211'3210, clampRight = 0x3210'2210'1110'0000;
inline constexpr uint64_t eachByte = 0x3333'2222'1111'0000, eachHalf = 0x3232'1010'3232'1010;

} // namespace heddle::ir::permute
