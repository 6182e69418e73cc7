#pragma once

#include "assembler/body.h"

namespace heddle::assembler {

/// R0 belongs to no value: copies between spill slots, and cycles of copies, pass through it.
inline constexpr Register scratchRegister{File::General, 0};

/// The first general register that values may take.
uint32_t firstFreeRegister(const Body& body);

/// Gives every value a physical register, and replaces the phis by copies. Predicates spill to
/// general registers, and those to `File::Spill`. Values may spread over `budget` general
/// registers, and take at most `limit` unless one instruction needs more. The blocks must be
/// sorted, with no critical edge.
void allocateRegisters(Body& body, uint32_t budget, uint32_t limit);

} // namespace heddle::assembler
