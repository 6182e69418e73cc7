#pragma once

#include "arch/microarchitecture.h"
#include "timing/sm/lanes.h"

namespace heddle::timing {

/// How often an access goes through shared memory.
struct Passes {
  uint16_t taken = 0;
  uint16_t needed = 0; ///< If its lanes did not meet in any bank.
};

/// Lanes of an atomic do not share a word, as those of other accesses can.
Passes countPasses(const arch::Chip& chip, const LaneAddresses& access, bool isAtomic);

/// Those lanes of a 16-byte access that the first pass of each quarter warp serves.
uint32_t firstServed(const LaneAddresses& access);

} // namespace heddle::timing
