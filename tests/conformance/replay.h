#pragma once

#include "conformance/batch.h"

#include <functional>

namespace heddle::conformance {

struct Family {
  const char* name;
  unsigned
      stride; ///< Of the sample that runs from PTX. A prime does not fall in step with choices.
};

inline constexpr Family families[] = {
    {"async", 3},   {"atomic", 7},     {"bulk", 11},   {"cluster", 7}, {"comparison", 5},
    {"control", 1}, {"conversion", 1}, {"float", 1},   {"integer", 1}, {"matrix", 19},
    {"memory", 7},  {"multimem", 11},  {"surface", 7}, {"texture", 3}, {"video", 1},
    {"warp", 1},    {"warpgroup", 83},
};

/// The stride for a further replay of a family.
constexpr unsigned thinner(unsigned stride) { return stride == 1 ? 3 : 2 * stride + 1; }

/// Has Heddle verify the code that it makes, which also keeps tests out of the user's cache.
void bypassCache();

/// Makes what the driver loads from a module's PTX.
using Route = std::function<std::string(const std::string& ptx)>;

/// Runs every `stride`th form of a family, or all if HEDDLE_CONFORMANCE is `all`, and fails the
/// current test for each that does not give what the H100 gave. Forms whose text has one of
/// `skipped` in it are left out.
void replay(const std::string& family, unsigned stride, Spread spread, const Route& route,
            std::span<const std::string_view> skipped = {});

} // namespace heddle::conformance
