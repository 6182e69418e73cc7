#pragma once

#include "arch/chip.h"
#include "ir/analysis/definitions.h"
#include "ir/builder.h"

namespace heddle::assembler {

/// What a rule of legalisation sees and builds with.
class Rewriter : public ir::Builder {
public:
  /// Appends the code that stands for an instruction, and returns whether it did.
  using Rule = bool (*)(Rewriter&, const ir::Instruction&);
  struct Halves {
    ir::Value low, high;
  };

  /// Offers `rule` each instruction, and returns whether it took any.
  static bool apply(ir::Function& function, const arch::Chip& chip, Rule rule);

  const arch::Chip& chip;

  /// The definition that `value` had before this rewrite, if its op is `op`.
  const ir::Instruction* match(ir::Value value, ir::Op op) const;
  /// An upper bound on the bits below the leading zeros of `value`.
  unsigned significantBits(ir::Value value, unsigned depth = 4) const;
  /// Makes `value`, if there is one, the result of `instruction`.
  bool define(const ir::Instruction& instruction, ir::Value value);

  Halves unpack(ir::Value value);
  ir::Value pack(Halves halves);
  /// `op` is `AddCarry` or `SubBorrow`.
  Halves addHalves(ir::Op op, Halves a, Halves b);

private:
  Rewriter(ir::Function& function, const arch::Chip& chip, std::vector<ir::Instruction>& output)
      : Builder(function, output), chip(chip), definitions_(function) {}

  ir::Definitions definitions_;
};

// The rules, in the order in which they are applied.
bool expandDivision(Rewriter& rewriter, const ir::Instruction& instruction);
bool expandWideHighProduct(Rewriter& rewriter, const ir::Instruction& instruction);
bool splitWide(Rewriter& rewriter, const ir::Instruction& instruction);
bool narrowProduct(Rewriter& rewriter, const ir::Instruction& instruction);

/// Makes each 64-bit phi two of 32 bits, and returns whether there was any.
bool splitWidePhis(ir::Function& function);

} // namespace heddle::assembler
