#pragma once

#include "timing/code/decoded.h"

#include <span>

namespace heddle::timing {

/// The `mode` of the probes through which running code tells the model what it does. Their `index`
/// is that of an instruction.
enum class Probe : uint8_t {
  Run,      ///< These lanes execute the run that starts here.
  Approach, ///< They pause before it, which has to happen on time or while other SMs wait.
  Guard,    ///< The instruction's guard, which is negated if `detail` is 1.
  Operands, ///< The sources of an access, a match or a sleep.
  Cycles,   ///< These three give a result.
  Nanoseconds,
  SmNumber,
};

/// Marks where the runs of a function start and end.
void findRuns(const assembler::Code& code, std::span<Decoded> decoded);

/// Adds probes and pauses to a function whose runs have been found.
void addProbes(assembler::Code& code, std::span<const Decoded> decoded);

} // namespace heddle::timing
