#pragma once

#include "assembler/machine.h"
#include "ir/analysis/definitions.h"

namespace heddle::assembler {

/// The IR instructions that one machine instruction performs.
struct Cover {
  struct Part {
    const ir::Instruction* instruction = nullptr;
    bool isModifier = false; ///< Its constants are part of the opcode, as a shift's count is.
  };

  Form form;               ///< Without steps.
  std::vector<Part> parts; ///< Each after those that it reads; the root is last.
};

/// Finds what an instruction can take over from those that make its sources.
class Patterns {
public:
  Patterns(const ir::Function& function, const arch::Chip& chip);

  const ir::Definitions definitions;
  const std::vector<uint32_t> uses;

  Cover cover(const ir::Instruction& root, ir::BlockId block);
  /// The value of which `value` is the complement, if any.
  ir::Value complemented(ir::Value value) const;

private:
  /// The definition of `value`, if it has one of `ops`.
  const ir::Instruction* match(ir::Value value, std::initializer_list<ir::Op> ops) const;
  /// The same, if nothing else reads it and it is in the root's block: taking it over removes it.
  const ir::Instruction* matchSole(ir::Value value, std::initializer_list<ir::Op> ops) const;
  bool endsInConstant(const ir::Instruction* instruction) const;
  void take(const ir::Instruction& instruction, bool isModifier = false);

  void takeFloatModifiers(const ir::Instruction& user);
  void takeComplements(const ir::Instruction& user);
  void takeDigits(const ir::Instruction& product);
  void coverFloat(const ir::Instruction& root);
  void coverSum(const ir::Instruction& root);
  void coverCarry(const ir::Instruction& root);
  void coverLogic(const ir::Instruction& root);
  void coverPredicateLogic(const ir::Instruction& root);
  void coverWideCompare(const ir::Instruction& root);

  const ir::Function& function_;
  const arch::Chip& chip_;
  ir::BlockId block_ = 0;
  Cover cover_;
};

} // namespace heddle::assembler
