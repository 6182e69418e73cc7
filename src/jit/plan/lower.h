#pragma once

#include "ir/kernel.h"
#include "jit/runtime/tables.h"

// Rewrites that leave the code generator fewer things to know.
namespace heddle::jit {

/// Entries of `Plan::slotShapes` for the slots that are not made from a value.
enum FixedShape : uint8_t { GuessedWord, VaryingWord, UniformCount };

/// Derives thread ids from `Op::ThreadIndex`, makes the block's size constant, turns generic
/// windows and frames into arithmetic, and leaves only counting barriers with results. Calls of
/// external functions become host calls, whose names go into `tables`.
void lowerOps(ir::Kernel& kernel, Tables& tables);

/// Makes the threads that only pad the block exit at once.
void dismissPadding(ir::Function& entry, const Geometry& geometry);

/// Turns guards into branches, gives each path its own exit, and puts loops in LCSSA form. In
/// branchless code, plain global accesses keep their guards.
void lowerControl(ir::Function& function, bool isBranchless);

/// Roughly in proportion to LLVM's time.
size_t compileCost(const ir::Function& function);

/// Puts pauses into a very large function. They end regions, each a function of its own in the warp
/// form, which keeps LLVM's time in proportion to the kernel's size.
void breakUpIfHuge(ir::Function& function);

/// Makes reductions of the atomics whose results nobody reads.
void dropUnreadResults(ir::Function& function);

/// Makes a vector access of bytes or halves one of words, which need fewer shuffles.
void widenSmallElements(ir::Function& function);

/// Rewrites local accesses as ones of a word or less, at offsets in a group's interleaved memory.
void interleaveLocalMemory(ir::Function& function, unsigned lanes);

} // namespace heddle::jit
