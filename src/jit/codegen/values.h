#pragma once

#include "ir/analysis/definitions.h"
#include "jit/codegen/group.h"
#include "jit/ops/ops.h"

namespace heddle::jit {

/// The scalars that describe a value with strides.
struct LinearForm {
  Val base;
  std::array<Val, maxLaneBits> strides;
  Val holds;            ///< Whether the active lanes really follow this form.
  bool isGuess = false; ///< If not, `holds` is false only where an index wraps around.
};

/// The host code for the values of one region, each in the cheapest form that its shape allows. A
/// value with strides costs only scalar code until something asks for its vector.
class Values {
public:
  Values(const Group& group, const ir::Function& function, const Divergence& divergence);

  const ir::Function& function() const { return function_; }
  const ir::Instruction* definition(ir::Value value) const { return definitions_.of(value); }
  const Shape& shape(ir::Value value) const { return divergence_.shape(value); }
  bool isUniform(ir::Value value) const { return divergence_.isUniform(value); }

  /// Lane 0 of a value that has strides, and so all of a uniform one.
  Val scalar(ir::Value value) const;
  Val vector(ir::Value value);
  /// A scalar if the value is uniform.
  Val narrowest(ir::Value value) { return isUniform(value) ? scalar(value) : vector(value); }
  LinearForm linear(ir::Value value) const;

  /// Defines a value as a scalar or vector, which is right in the lanes of `mask`.
  void define(ir::Value value, Val contents, Val mask);
  void emitPure(const ir::Instruction& instruction, Val mask);

  /// Forgets the vectors that are made on demand during its life, for code that may be skipped.
  class Scope {
  public:
    explicit Scope(Values& values) : values_(values), mark_(values.onDemand_.size()) {}
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

  private:
    Values& values_;
    size_t mark_;
  };

private:
  struct Entry {
    Val vector;
    LinearForm form;
  };

  Val choose(const ir::Instruction& instruction, Val condition, Val a, Val b) const;
  Vals compute(const ir::Instruction& instruction, const Vals& sources) const;
  Vals computeVectors(const ir::Instruction& instruction);
  Val compareRun(const ir::Instruction& compare);
  LinearForm derive(const ir::Instruction& instruction) const;
  Val extensionHolds(const ir::Instruction& resize) const;
  LinearForm guess(const Shape& shape, Val vector, Val mask) const;
  Val pattern(const Shape& shape, unsigned bits) const;

  const Group& group_;
  Builder& builder_;
  const ir::Function& function_;
  const Divergence& divergence_;
  const ir::Definitions definitions_;
  std::vector<Entry> entries_;
  std::vector<ir::Value> onDemand_;
};

} // namespace heddle::jit
