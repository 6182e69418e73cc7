#include "jit/texture_unit/filter.h"

#include <algorithm>
#include <cmath>

namespace heddle::jit::batch {
namespace {

/// The hardware keeps 8 significant bits. At these bytes it has the further of the two candidates.
constexpr unsigned roundedTheOtherWay[] = {32,  33,  65,  66,  68,  70,  97,
                                           184, 186, 249, 250, 251, 252, 253};

} // namespace

const std::array<float, 256>& srgbTable() {
  static const auto table = [] {
    std::array<float, 256> values{};
    for (unsigned byte = 1; byte < values.size(); ++byte) {
      const double encoded = byte / 255.0;
      const double exact =
          encoded <= 0.04045 ? encoded / 12.92 : std::pow((encoded + 0.055) / 1.055, 2.4);
      const double unit = std::ldexp(1, std::max(std::ilogb(exact) - 7, -14));
      double units = std::round(exact / unit);
      if (std::ranges::binary_search(roundedTheOtherWay, byte))
        units += units * unit < exact ? 1 : -1;
      values[byte] = static_cast<float>(units * unit);
    }
    return values;
  }();
  return table;
}

} // namespace heddle::jit::batch
