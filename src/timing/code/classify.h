#pragma once

#include "timing/code/decoded.h"

// What a machine instruction is, on any board.
namespace heddle::timing {

bool readsConstant(const assembler::Step& step);
/// Where an operand lies in the constant banks: the parameters in the first, then the variables.
uint32_t constantAddress(const assembler::Instruction& instruction);

std::optional<Access> accessOf(const assembler::Step& step);
record::Kind kindOf(const Access& access);
record::Kind kindOf(const assembler::Instruction& instruction);

/// As the members of `Decoded` say.
bool observes(const assembler::Step& step);
bool publishes(const assembler::Step& step);
/// Whether lanes may leave, wait or be joined by others at this op.
bool regroupsLanes(const assembler::Step& step);

/// NVIDIA's code has been given its registers with their banks in mind, and Heddle's has not.
inline bool isNvidias(const assembler::Instruction& instruction) {
  return !instruction.text.empty();
}
inline bool hasOp(const assembler::Instruction& instruction, ir::Op op) {
  return std::ranges::any_of(instruction.steps,
                             [op](const assembler::Step& step) { return step.operation.op == op; });
}
/// Whether `word` is part of its mnemonic, such as ".WIDE".
inline bool mentions(const assembler::Instruction& instruction, std::string_view word) {
  return instruction.mnemonic.find(word) != std::string::npos;
}

} // namespace heddle::timing
