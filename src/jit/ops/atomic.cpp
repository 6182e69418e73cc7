#include "jit/ops/families.h"

namespace heddle::jit {
namespace {

using ir::AtomicOp;

Val floatUpdate(const ir::Operation& operation, ir::Op op, Val old, Val operand) {
  // The adder beside the L2 cache flushes singles. Shared memory uses the SM's own, which a
  // generic op asks for by naming its rounding.
  const bool flush = operation.type == ir::Type::F32 && operation.space != ir::Space::Shared &&
                     operation.rounding == ir::Rounding::Default;
  auto exact = [&](Val a, Val b) {
    return emitFloat({.op = op, .type = operation.type, .flush = flush}, {a, b});
  };
  if (operation.type != ir::Type::F32 || op != ir::Op::FAdd || old.lanes() != 1)
    return exact(old, operand);

  // Flushing and NaNs take most of the code, and no denormal addend can move a sum this large.
  Builder& builder = old.builder();
  const Val sum = asFloat(old) + asFloat(operand);
  const Variable result(sum);
  const Val isOrdinary = less(sum.likeFloat(0x1p-96), builder.intrinsic("llvm.fabs", {sum}));
  // The fences let the usual path keep its operands out of the integer registers.
  const auto hidden = [](Val bits) { return asInteger(fenced(asFloat(bits))); };
  builder.ifThen(
      ~isOrdinary, [&] { result.set(fenced(asFloat(exact(hidden(old), hidden(operand))))); },
      Likelihood::Unlikely);
  return asInteger(result.get());
}

} // namespace

Val emitAtomicUpdate(const ir::Operation& operation, Val old, const Vals& operands) {
  const Val b = operands[0];
  const bool isFloat = ir::isFloat(operation.type);
  const bool isSigned = ir::isSigned(operation.type);
  switch (operation.modeAs<AtomicOp>()) {
  case AtomicOp::Add: return isFloat ? floatUpdate(operation, ir::Op::FAdd, old, b) : old + b;
  case AtomicOp::Min:
    return isFloat ? floatUpdate(operation, ir::Op::FMin, old, b) : minimum(old, b, isSigned);
  case AtomicOp::Max:
    return isFloat ? floatUpdate(operation, ir::Op::FMax, old, b) : maximum(old, b, isSigned);
  case AtomicOp::And: return old & b;
  case AtomicOp::Or: return old | b;
  case AtomicOp::Xor: return old ^ b;
  case AtomicOp::Inc: return select(less(old, b), old + 1, old.like(0));
  case AtomicOp::Dec: return minimum(old - 1, b);
  case AtomicOp::Exchange: return b;
  default: return select(equal(old, b), operands[1], old);
  }
}

} // namespace heddle::jit
