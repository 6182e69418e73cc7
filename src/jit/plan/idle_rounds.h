#pragma once

#include "ir/analysis/loops.h"

#include <span>

// A round of a loop is *idle* if it is not the first, changes no memory, and hands the next round
// the values that it got itself. Every later round is then the same, until another thread changes
// memory.
namespace heddle::jit {

/// A phi of a loop's header, and what it gets from the latch.
struct Carried {
  ir::Value now, next;
};

/// Whether it is worth seeing if it does: an atomic, or one thread's telling its block what it
/// polls.
bool mayChangeNothing(const ir::Instruction& instruction);

/// Adds code to a normalised loop, and returns a predicate that is false at its latch after an idle
/// round. Only the `carried` values and the instructions that `leavesTrace` count. It keeps the
/// blocks and edges, but inner loops must be closed again.
ir::Value findBusyRounds(ir::Function& function, const ir::Loop& loop,
                         std::span<const Carried> carried,
                         bool (*leavesTrace)(const ir::Instruction&));

} // namespace heddle::jit
