#pragma once

#include "arch/chip.h"
#include "ir/function.h"

// Optimisations of the IR, in SSA form, that only a GPU wants. Each leaves it simplified.
namespace heddle::assembler {

/// Unrolls small counted loops of one block: wholly, by a factor of the trip count, or four times
/// ahead of the original loop, which finishes the count.
void unrollLoops(ir::Function& function);

/// In a kernel, has one lane do the integer atomic of a warp whose lanes all name one address.
void aggregateAtomics(ir::Function& function);

/// Makes one vector load of neighbouring shared loads whose address is known to be aligned for it.
void mergeLoads(ir::Function& function);

/// Replaces the branches around short runs of code by guards and selects.
void convertBranches(ir::Function& function, const arch::Chip& chip);

} // namespace heddle::assembler
