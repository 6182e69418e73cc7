#pragma once

#include "assembler/body.h"

// The order of instructions, before registers are allocated. A `budget` is a number of general
// registers that a pass may fill, but not exceed unless the code already does.
namespace heddle::assembler {

/// Orders each block to need few registers.
void orderForPressure(Body& body);

/// Moves what does not change in a loop to the block before it.
void hoistInvariants(Body& body, uint32_t budget);

/// Orders each block to hide the chip's latencies and fill its issue slots.
void orderForLatency(Body& body, uint32_t budget);

/// Whether a unit is so wide that only pairs of instructions issued together can fill it.
bool pairsOnOneUnit(const arch::OpTiming& timing, const arch::Chip& chip);

} // namespace heddle::assembler
