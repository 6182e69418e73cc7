#pragma once

#include "ir/instruction.h"
#include "jit/llvm/builder.h"

// What each op computes, written once for any number of lanes. Operands and results are integers
// as wide as their IR values.
namespace heddle::jit {

using Vals = std::vector<Val>;

/// Any op of the integer, float, transcendental and convert families. The sources have equal lane
/// counts, 1 for a uniform op. Inactive lanes hold anything, and must cause no trap or poison.
Vals emitArithmetic(const ir::Operation& operation, const Vals& sources);

/// The same, and also `Op::Unpack`, which has to know the number of its results.
Vals emitArithmetic(const ir::Instruction& instruction, const Vals& sources);

/// What an atomic op leaves in memory, given one element's old contents and its operands.
Val emitAtomicUpdate(const ir::Operation& operation, Val old, const Vals& operands);

/// An op of the warp family, on one or more whole warps side by side. `present` has a lane for each
/// thread, set where it takes part. A source that is the same in all lanes may be a scalar.
Vals emitWarp(const ir::Operation& operation, const Vals& sources, Val present);

/// An op of the matrix family that touches no memory, under the same terms.
Vals emitMatrix(const ir::Operation& operation, const Vals& sources, Val present);

} // namespace heddle::jit
