#pragma once

#include "assembler/machine.h"
#include "ir/analysis/liveness.h"

namespace heddle::assembler {

/// Machine instructions on their way from selection to emission. They are kept as an SSA function,
/// so that the IR's analyses and edits serve them.
///
/// Each IR instruction there stands for one of the machine's. Its `index` names its form, its op,
/// space and order are those of its main step, and its values are registers of one word or bit,
/// virtual or physical. Phis, copies, jumps and branches have no form of their own.
class Body {
public:
  explicit Body(const arch::Chip& chip) : chip(chip) {}

  const arch::Chip& chip;
  ir::Function function;
  bool usesConvention = false; ///< It calls or is called, so the argument registers are taken.

  ir::Value newValue(File file);
  ir::Value physical(Register location);
  /// Nothing for a constant or a virtual register.
  std::optional<Register> registerOf(ir::Value value) const;
  bool isVirtual(ir::Value value, File file) const {
    return value.id < homes_.size() && homes_[value.id] == Register{file, unassigned};
  }
  bool hasVirtual(File file) const;

  /// An instruction without operands that has `form`, whose main step is `operation`.
  ir::Instruction makeInstruction(Form form, const ir::Operation& operation);
  /// Between any two files, or from a constant.
  static ir::Instruction makeCopy(ir::Value to, ir::Value from, const ir::Location& location);
  static bool isCopy(const ir::Instruction& instruction) {
    return instruction.op == ir::Op::Move && instruction.index == 0;
  }
  Form& formOf(const ir::Instruction& instruction) { return forms_[instruction.index]; }
  const Form& formOf(const ir::Instruction& instruction) const { return forms_[instruction.index]; }

  /// The one result of a tied instruction is its last source wherever its guard is false.
  static bool isTied(const ir::Instruction& instruction) { return instruction.mode != 0; }
  static void tie(ir::Instruction& instruction, ir::Value old);

private:
  static constexpr uint32_t unassigned = Register::zero - 1;

  ir::Value add(Register home);

  std::vector<Form> forms_{1};
  std::vector<std::optional<Register>> homes_;
  std::map<Register, ir::Value> physicals_;
};

/// By block, the most virtual registers of `file` that are needed at once.
std::vector<uint32_t> pressureByBlock(const Body& body, const ir::Liveness& liveness, File file);
/// The most in any block.
uint32_t pressureOf(const Body& body, const ir::Liveness& liveness, File file);

/// By `Value::id`, how many operands read each value.
std::vector<uint32_t> countUses(const ir::Function& function);

} // namespace heddle::assembler
