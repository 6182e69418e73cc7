#pragma once

#include "assembler/machine.h"

#include <vector>

namespace heddle::assembler {

/// The mnemonic and timing of the instruction whose main step is `instruction`; it has no steps
/// yet.
Form opcodeOf(const ir::Instruction& instruction, const arch::Chip& chip);

/// One instruction of a sequence.
struct Stage {
  std::string_view mnemonic;
  arch::OpClass opClass;
  unsigned bits; ///< Of its result.
  /// A letter is one of the op's sources, and a digit the result of the stage that many before.
  std::string_view inputs;
};

/// The instructions that a chip takes for an op whose exact result only a library routine gives,
/// such as a float division; none for other ops. They have the units, registers and dependences of
/// the routine's usual path. Only the last has a step, which is the whole op.
std::vector<Stage> sequenceOf(const ir::Operation& operation, const arch::Chip& chip);

} // namespace heddle::assembler
