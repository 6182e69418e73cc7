#include "jit/texture_unit/filter.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace heddle::jit::batch {
namespace {

/// The hardware keeps 8 significant bits. At these bytes it has the further of the two candidates.
constexpr unsigned roundedTheOtherWay[] = {32,  33,  65,  66,  68,  70,  97,
                                           184, 186, 249, 250, 251, 252, 253};

float decodeSrgb(unsigned byte) {
  const double encoded = byte / 255.0;
  const double exact =
      encoded <= 0.04045 ? encoded / 12.92 : std::pow((encoded + 0.055) / 1.055, 2.4);
  const double unit = std::ldexp(1, std::max(std::ilogb(exact) - 7, -14));
  double units = std::round(exact / unit);
  if (std::ranges::binary_search(roundedTheOtherWay, byte)) units += units * unit < exact ? 1 : -1;
  return static_cast<float>(units * unit);
}

} // namespace

const std::array<int32_t, 256>& srgbTable() {
  static const auto table = [] {
    std::array<int32_t, 256> entries{};
    for (unsigned byte = 1; byte < entries.size(); ++byte) {
      const float value = decodeSrgb(byte);
      entries[byte] =
          std::bit_cast<int32_t>(value) | (std::ilogb(decodeSrgb(byte | 7)) - std::ilogb(value));
    }
    return entries;
  }();
  return table;
}

} // namespace heddle::jit::batch
