// Products wider than the multiplier.
#include "assembler/legalise/rewriter.h"
#include "support/bits.h"

#include <bit>

namespace heddle::assembler {

using namespace ir;

namespace {

Rewriter::Halves digitsOf(Rewriter& r, Value value) {
  const unsigned half = r.function.bits(value) / 2;
  if (half == 16) return {r.binary(Op::And, value, lowMask(half)), r.binary(Op::Shr, value, half)};
  const auto [low, high] = r.unpack(value);
  return {r.resize(low, 64), r.resize(high, 64)};
}

/// Long multiplication on two digits each; Warren, "Hacker's Delight", section 8-2.
Value highProduct(Rewriter& r, const Instruction& instruction) {
  const Value a = instruction.sources[0], b = instruction.sources[1];
  const Rewriter::Halves x = digitsOf(r, a), y = digitsOf(r, b);
  const auto mad = [&](Value p, Value q, Value addend) {
    return r.binary(Op::Add, addend, r.binary(Op::Mul, p, q));
  };
  const Value carry = digitsOf(r, r.binary(Op::Mul, x.low, y.low)).high;
  const Rewriter::Halves first = digitsOf(r, mad(x.high, y.low, carry));
  const Rewriter::Halves second = digitsOf(r, mad(x.low, y.high, first.low));
  Value high = r.binary(Op::Add, mad(x.high, y.high, first.high), second.high);
  if (!isSigned(instruction.type)) return high;
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    const Value sign = r.binary(Op::Shr, one, bitsOf(instruction.type) - 1, true);
    high = r.binary(Op::Sub, high, r.binary(Op::And, sign, other));
  }
  return high;
}

/// Whether the multiplier takes `value` as a signed number.
bool fitsSigned(const Rewriter& r, Value value) {
  const unsigned bits = r.chip.isa.multiplierBits;
  if (r.significantBits(value) < bits) return true;
  if (const auto constant = r.function.constantOf(value))
    return signExtend(*constant, bits) == signExtend(*constant, 32);
  if (const Instruction* shift = r.match(value, Op::Shr))
    return r.function.constantOf(shift->sources[1]).value_or(0) >= 32 - bits &&
           isSigned(shift->type);
  const Instruction* resize = r.match(value, Op::Resize);
  return resize && bitsOf(resize->sourceType) <= bits;
}

Value lowProduct(Rewriter& r, Value a, Value b) {
  const unsigned bits = r.chip.isa.multiplierBits;
  const unsigned aBits = r.significantBits(a), bBits = r.significantBits(b);
  if (std::max(aBits, bBits) <= bits || (fitsSigned(r, a) && fitsSigned(r, b))) return {};
  const auto digits = [&](Value value, unsigned significant) {
    return significant <= 16 ? Rewriter::Halves{value, r.constant(32, 0)} : digitsOf(r, value);
  };
  const Rewriter::Halves x = digits(a, aBits), y = digits(b, bBits);
  const Value first = r.binary(Op::Mul, x.high, y.low);
  const Value cross = r.binary(Op::Add, first, r.binary(Op::Mul, x.low, y.high));
  const Value shifted = r.binary(Op::Shl, cross, 16);
  return r.binary(Op::Add, shifted, r.binary(Op::Mul, x.low, y.low));
}

} // namespace

bool expandWideHighProduct(Rewriter& r, const Instruction& instruction) {
  return instruction.op == Op::MulHigh && bitsOf(instruction.type) == 64 &&
         r.define(instruction, highProduct(r, instruction));
}

bool narrowProduct(Rewriter& r, const Instruction& instruction) {
  if ((instruction.op != Op::Mul && instruction.op != Op::MulHigh) ||
      bitsOf(instruction.type) != 32)
    return false;
  const Value a = instruction.sources[0], b = instruction.sources[1];
  const uint64_t factor = r.function.constantOf(b).value_or(0);
  if (instruction.op == Op::Mul && std::has_single_bit(factor))
    return r.define(instruction, r.binary(Op::Shl, a, std::countr_zero(factor)));
  if (r.chip.isa.multiplierBits >= 32) return false;
  return r.define(instruction,
                  instruction.op == Op::Mul ? lowProduct(r, a, b) : highProduct(r, instruction));
}

} // namespace heddle::assembler
