#pragma once

#include <array>
#include <cstdint>

namespace heddle::ir {

/// Some bits of one word, which hold a value less `bias`.
struct TensorMapField {
  unsigned word = 0, position = 0, bits = 0, bias = 0;
};

/// What a CUtensorMap holds. Its fields are where the H100 has them, since `tensormap.replace` is
/// plain loads and stores. Programs may fill it with anything, so kernels trust none of it.
struct TensorMap {
  static constexpr unsigned maxRank = 5, strideShift = 4;

  enum class Element : uint8_t { U8, U16, U32, S32, U64, S64, F16, F32, F32Ftz, F64, BF16 };

  using Field = TensorMapField;

  static constexpr Field addressLow{0, 0, 32}, addressHigh{1, 0, 32};
  static constexpr Field isIm2col{2, 0, 1}, rank{2, 4, 3, 1}, element{2, 7, 4};
  static constexpr Field interleave{2, 11, 2}, swizzle{2, 13, 2}; ///< As the driver numbers them.
  static constexpr Field fillsWithNan{2, 15, 1}, roundsToTf32{2, 16, 1};
  // Axis 0 is the innermost, and has no stride. A stride drops its low `strideShift` bits.
  static constexpr Field strideLow(unsigned axis) { return {2 + axis, 0, 32}; }
  static constexpr Field strideHigh(unsigned axis) { return {7, 4 * (axis - 1), 4}; }
  static constexpr Field size(unsigned axis) { return {8 + axis, 0, 32, 1}; }
  /// From one element that a copy moves to the next.
  static constexpr Field step(unsigned axis) { return {13, 3 * axis, 3, 1}; }
  /// The elements that one copy passes over. Of im2col's axes, only the channels have one.
  static constexpr Field box(unsigned axis) {
    return {13 + (axis + 3) / 4, (axis + 3) % 4 * 8, 8, 1};
  }
  // For im2col: the pixels in a copy, and signed margins from the tensor's edges to the bounding
  // box.
  static constexpr Field pixels{14, 0, 10, 1};
  static constexpr Field margin(unsigned rank, unsigned axis, bool isUpper) {
    const unsigned bits = 16 / (rank - 2);
    return {15, (isUpper ? 16 : 0) + bits * (axis - 1), bits};
  }

  std::array<uint32_t, 32> words{};

  constexpr uint64_t get(Field field) const {
    return (words[field.word] >> field.position & mask(field)) + field.bias;
  }
  constexpr void set(Field field, uint64_t value) {
    words[field.word] &= ~(mask(field) << field.position);
    words[field.word] |= ((value - field.bias) & mask(field)) << field.position;
  }

  uint64_t address() const { return get(addressHigh) << 32 | get(addressLow); }
  uint64_t strideBytes(unsigned axis) const {
    return (get(strideHigh(axis)) << 32 | get(strideLow(axis))) << strideShift;
  }
  /// 0 for a type that is no `Element`.
  unsigned elementBytes() const {
    return std::array<uint8_t, 16>{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2}[get(element)];
  }

private:
  static constexpr uint64_t mask(Field field) { return (uint64_t{1} << field.bits) - 1; }
};

} // namespace heddle::ir
