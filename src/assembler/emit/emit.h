#pragma once

#include "assembler/body.h"

namespace heddle::assembler {

/// Lanes that part after block `start` meet again at block `join`.
struct Convergence {
  ir::BlockId start, join;
};

/// Where the branches that may diverge reconverge. Needs SSA form and normalised loops.
std::vector<Convergence> findConvergences(const Body& body);

/// Lays out an allocated body. Fills in the instructions, and the usage of registers and stack.
Code emitCode(const Body& body, const std::vector<Convergence>& convergences);

/// Sets the stall counts and scoreboards.
void addControl(std::vector<Instruction>& instructions, const arch::Chip& chip);

} // namespace heddle::assembler
