#pragma once

#include "timing/code/decoded.h"

// What a machine instruction is, on any board.
namespace heddle::timing {

/// The step that says what an instruction is: its access or other effect, or else its last.
const assembler::Step* mainStep(const assembler::Instruction& instruction);

bool readsConstant(const assembler::Step& step);
/// Where an operand lies in the constant banks: the parameters in the first, then the variables.
uint32_t constantAddress(const assembler::Instruction& instruction);

std::optional<Access> accessOf(const assembler::Step& step);
/// Of a load, store or atomic that goes to `space`.
constexpr record::Kind kindOf(Access::Use use, ir::Space space) {
  using enum record::Kind;
  const bool loads = use == Access::Use::Load, stores = use == Access::Use::Store;
  switch (space) {
  case ir::Space::Const:
  case ir::Space::Param: return Constant;
  case ir::Space::Cluster:
  case ir::Space::Shared: return loads ? SharedLoad : stores ? SharedStore : SharedAtomic;
  case ir::Space::Local: return loads ? LocalLoad : LocalStore;
  default: return loads ? GlobalLoad : stores ? GlobalStore : GlobalAtomic;
  }
}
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
