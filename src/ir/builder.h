#pragma once

#include "ir/function.h"

namespace heddle::ir {

/// Appends instructions to a list, each with fresh results.
class Builder {
public:
  /// `output` is usually a local list that replaces a block's: `newBlock` moves the blocks' own.
  Builder(Function& function, std::vector<Instruction>& output)
      : function(function), output_(&output) {}

  Function& function;
  Location location; ///< Given to each instruction.

  void setOutput(std::vector<Instruction>& output) { output_ = &output; }

  /// The reference lasts until the next instruction is appended.
  Instruction& append(const Operation& operation, std::vector<Value> results,
                      std::vector<Value> sources, Value guard = {});
  /// An instruction with one result of `bits` bits.
  Value compute(const Operation& operation, unsigned bits, std::vector<Value> sources);

  Value constant(unsigned bits, uint64_t contents) { return function.constant(bits, contents); }
  /// An integer op whose result is as wide as `a`.
  Value binary(Op op, Value a, Value b, bool isSigned = false);
  /// The same with a constant, which is 32 bits for a shift.
  Value binary(Op op, Value a, uint64_t b, bool isSigned = false);
  Value compare(Comparison comparison, Value a, Value b, bool isSigned = false);
  Value select(Value predicate, Value a, Value b);
  Value invert(Value a) { return binary(Op::Xor, a, ~uint64_t{0}); }
  /// Gives `a` itself when it has that width.
  Value resize(Value a, unsigned bits, bool isSigned = false);
  Value special(SpecialRegister which);

private:
  std::vector<Instruction>* output_;
};

} // namespace heddle::ir
