#pragma once

#include "ir/kernel.h"

// The passes that the JIT and the assembler share.
namespace heddle::ir {

/// Register form to pruned SSA form. A register read before any write holds zero. The results of
/// a guarded instruction pass through a select, and pure ops lose their guards.
void buildSsa(Function& function);

/// Folds exact integer ops and constant branches, forwards copies, merges equal pure ops and
/// parameter loads, moves constant addends into the offsets of accesses, merges chains of blocks,
/// removes dead code and sorts the blocks.
void simplify(Function& function);

/// Whether it may go when nothing reads its results.
bool isRemovable(const Operation& operation);
void removeDeadCode(Function& function);

/// Inlines direct calls, up to a bound on growth, and drops the functions left unreachable.
/// Recursive, indirect and external calls stay.
void inlineCalls(Kernel& kernel);

/// Fuses a multiply into an add or subtract where ptxas does: neither names a rounding mode.
/// Products left over are given one, so that no later run fuses more.
void fuseMultiplyAdd(Function& function);

/// Where a 64-bit value is packed from halves that machine code computes apart, computes it whole,
/// so that addresses can be analysed. The blocks must be sorted.
void fusePairs(Function& function);

/// Gives generic accesses their space where the address can come from only one. Conversions
/// of global addresses, and of 64-bit constant ones, then become copies.
void inferSpaces(Function& function);

/// Gives each natural loop one preheader, one latch, and exit blocks entered from it alone.
void normaliseLoops(Function& function);

/// Makes each value that leaves a normalised loop do so through a phi in an exit block (LCSSA).
void closeLoops(Function& function);

/// What every back end starts from: inlined, simplified, fused, and with spaces inferred.
void prepare(Kernel& kernel);

} // namespace heddle::ir
