#pragma once

#include "ir/function.h"

#include <span>

// Edits of the control-flow graph that keep predecessors and phis right.
namespace heddle::ir {

std::span<Instruction> phisOf(Block& block);
std::span<const Instruction> phisOf(const Block& block);
/// A phi with `result`, typed by its width.
Instruction makePhi(const Function& function, Value result, std::vector<Value> sources);
Instruction makeJump(const Location& location);
void insert(Block& block, size_t position, std::vector<Instruction> instructions);
void prepend(Block& block, std::vector<Instruction> instructions);
void insertBeforeTerminator(Block& block, std::vector<Instruction> instructions);

/// Moves the instructions from `position` on into a new block, to which `block` then jumps.
BlockId splitBlock(Function& function, BlockId block, size_t position);
/// Puts a new block on the edge.
BlockId splitEdge(Function& function, BlockId from, BlockId to);
/// Makes `predecessors` reach `block` through one new block, which merges their phi sources.
BlockId splitPredecessors(Function& function, BlockId block,
                          const std::vector<BlockId>& predecessors);
/// Forgets the edge at both ends, with its phi sources. The terminator is the caller's to change.
void removeEdge(Function& function, BlockId from, BlockId to);
/// Drops unreachable blocks, and numbers the rest in reverse post-order.
void sortBlocks(Function& function);
/// Replaces each use of a value by its entry in `replacements`, if it has one, following chains.
void replaceUses(Function& function, const std::vector<Value>& replacements);

} // namespace heddle::ir
