#pragma once

#include "check/probed_kernel.h"

#include <set>

namespace heddle::check {

/// Where the value that a load gives is sure to matter. Correct code often loads garbage and then
/// drops it, so the flow ends at anything that may do so: a select, a shuffle, a copy into shared
/// memory.
struct ValueFlow {
  static constexpr uint32_t allWords = ~0U;
  /// Of the part that lies in `words`, a mask.
  static ValueFlow of(const ProbedKernel& kernel, uint32_t load, uint32_t words);

  bool mattersAtOnce = false; ///< It decides a branch, or is passed to a function.
  bool accumulates = false;   ///< It may outlive the next execution of the load.
  std::set<uint32_t> sinks;   ///< The accesses that store it, or whose address it is part of.
  std::set<uint32_t> copies;  ///< Other stores of it, which may be moving padding or spare data.
};

} // namespace heddle::check
