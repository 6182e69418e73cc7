#include "ir/builder.h"

namespace heddle::ir {

Instruction& Builder::append(const Operation& operation, std::vector<Value> results,
                             std::vector<Value> sources, Value guard) {
  output_->push_back({operation, std::move(results), std::move(sources), guard, location});
  return output_->back();
}

Value Builder::compute(const Operation& operation, unsigned bits, std::vector<Value> sources) {
  return append(operation, {function.newValue(bits)}, std::move(sources)).result();
}

Value Builder::binary(Op op, Value a, Value b, bool isSigned) {
  const unsigned bits = function.bits(a);
  return compute({.op = op, .type = integerType(bits, isSigned)}, bits, {a, b});
}

Value Builder::binary(Op op, Value a, uint64_t b, bool isSigned) {
  const bool isShift = op == Op::Shl || op == Op::Shr;
  return binary(op, a, constant(isShift ? 32 : function.bits(a), b), isSigned);
}

Value Builder::compare(Comparison comparison, Value a, Value b, bool isSigned) {
  const Type type = integerType(function.bits(a), isSigned);
  return compute({.op = Op::Compare, .type = type, .mode = asMode(comparison)}, 1, {a, b});
}

Value Builder::select(Value predicate, Value a, Value b) {
  const unsigned bits = function.bits(a);
  return compute({.op = Op::Select, .type = integerType(bits)}, bits, {predicate, a, b});
}

Value Builder::resize(Value a, unsigned bits, bool isSigned) {
  if (function.bits(a) == bits) return a;
  const Type from = integerType(function.bits(a), isSigned);
  return compute({.op = Op::Resize, .type = integerType(bits, isSigned), .sourceType = from}, bits,
                 {a});
}

Value Builder::special(SpecialRegister which) {
  const unsigned bits = which == SpecialRegister::GridId ? 64 : 32;
  return compute({.op = Op::Special, .type = integerType(bits), .mode = asMode(which)}, bits, {});
}

} // namespace heddle::ir
