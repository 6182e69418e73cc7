#include "jit/ops/families.h"

#include "support/error.h"

namespace heddle::jit {

using ir::Comparison;

Val compare(Comparison comparison, Val a, Val b, bool isSigned) {
  const bool isFloat = a.type().kind == HostType::Float;
  switch (comparison) {
  case Comparison::Eq: return equal(a, b);
  case Comparison::Ne: return isFloat ? less(a, b) | less(b, a) : notEqual(a, b);
  case Comparison::Lt: return less(a, b, isSigned);
  case Comparison::Le: return lessEqual(a, b, isSigned);
  case Comparison::Gt: return less(b, a, isSigned);
  case Comparison::Ge: return lessEqual(b, a, isSigned);
  case Comparison::EqU: return ~compare(Comparison::Ne, a, b);
  case Comparison::NeU: return notEqual(a, b);
  case Comparison::LtU: return ~lessEqual(b, a);
  case Comparison::LeU: return ~less(b, a);
  case Comparison::GtU: return ~lessEqual(a, b);
  case Comparison::GeU: return ~less(a, b);
  case Comparison::Ordered: return ~compare(Comparison::Unordered, a, b);
  default: return isNan(a) | isNan(b);
  }
}

Vals emitArithmetic(const ir::Operation& operation, const Vals& sources) {
  switch (info(operation.op).family) {
  case ir::Family::Integer: return emitInteger(operation, sources);
  case ir::Family::Float:
  case ir::Family::Transcendental: return {emitFloat(operation, sources)};
  case ir::Family::Convert: return {emitConvert(operation, sources[0])};
  default: fail("{} is not an arithmetic op", info(operation.op).name);
  }
}

Vals emitArithmetic(const ir::Instruction& instruction, const Vals& sources) {
  if (instruction.op != ir::Op::Unpack)
    return emitArithmetic(static_cast<const ir::Operation&>(instruction), sources);
  const Val whole = sources[0];
  const unsigned bits = whole.bits() / instruction.results.size();
  Vals parts;
  for (unsigned first = 0; first < whole.bits(); first += bits)
    parts.push_back(resize(whole >> first, bits));
  return parts;
}

} // namespace heddle::jit
