#pragma once

#include <array>
#include <cstdint>

namespace heddle::jit {

/// What a CUtensorMap holds. Programs copy it about and may spoil it, so kernels trust none of it.
struct TensorMap {
  static constexpr unsigned maxRank = 5;
  static constexpr uint32_t validTag = 0x31'70'61'4d;

  uint32_t tag = validTag;
  uint8_t rank = 0, elementBytes = 0;
  uint8_t swizzleBytes = 0; ///< The span in which 16-byte chunks change places, or 0.
  uint8_t fillsWithNan = 0;
  uint64_t address = 0;
  // The first axis is the innermost.
  std::array<uint64_t, maxRank> sizes{}, strideBytes{};
  std::array<uint16_t, maxRank> box{};  ///< The elements that one copy moves.
  std::array<uint8_t, maxRank> steps{}; ///< From one of them to the next.
};

} // namespace heddle::jit
