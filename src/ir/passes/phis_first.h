#pragma once

#include "ir/instruction.h"

#include <algorithm>
#include <iterator>

namespace heddle::ir {

/// Moves the phis of a block's list ahead of its other instructions, keeping each kind in order.
inline void movePhisFirst(std::vector<Instruction>& instructions) {
  std::vector<Instruction> phis, rest;
  for (Instruction& instruction : instructions)
    (instruction.op == Op::Phi ? phis : rest).push_back(std::move(instruction));
  std::ranges::move(rest, std::back_inserter(phis));
  instructions = std::move(phis);
}

} // namespace heddle::ir
