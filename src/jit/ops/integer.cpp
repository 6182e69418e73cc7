#include "ir/arithmetic.h"
#include "jit/ops/families.h"
#include "jit/ops/vectors.h"
#include "support/bits.h"

namespace heddle::jit {
namespace {

using ir::Op;

/// x86 multiplies 64-bit lanes only 32 bits at a time.
Val multiplyHighByHalves(Val a, Val b, bool isSigned) {
  const auto low = [](Val x) { return x & static_cast<int64_t>(lowMask(32)); };
  const Val first = (a >> 32) * low(b) + (low(a) * low(b) >> 32);
  const Val second = low(a) * (b >> 32) + low(first);
  const Val high = (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
  if (!isSigned) return high;
  const auto ifNegative = [](Val x, Val then) { return shiftRight(x, x.like(63), true) & then; };
  return high - ifNegative(a, b) - ifNegative(b, a);
}

Val multiplyHigh(Val a, Val b, bool isSigned) {
  const unsigned bits = a.bits();
  if (bits == 64 && a.lanes() > 1) return multiplyHighByHalves(a, b, isSigned);
  // LLVM finds its high-multiply patterns only in vectors that fit a register.
  const unsigned lanes = std::min(a.lanes(), a.builder().host().vectorBits / bits);
  return inPieces(lanes, {a, b}, [&](const Vals& x) {
    return resize(resize(x[0], 2 * bits, isSigned) * resize(x[1], 2 * bits, isSigned) >> bits,
                  bits);
  });
}

Vals addWithCarry(Val a, Val b, Val carry) {
  const Val partial = a + b;
  const Val sum = partial + resize(carry, a.bits());
  return {sum, less(partial, a) | less(sum, partial)};
}

Vals subtractWithBorrow(Val a, Val b, Val borrow) {
  const Val partial = a - b;
  const Val difference = partial - resize(borrow, a.bits());
  return {difference, less(a, b) | less(partial, difference)};
}

Val pack(const Vals& parts) {
  const unsigned bits = parts[0].bits() * parts.size();
  Val whole = resize(parts[0], bits);
  for (size_t i = 1; i < parts.size(); ++i)
    whole = whole | resize(parts[i], bits) << static_cast<int64_t>(i * parts[0].bits());
  return whole;
}

/// Part `index` of a word whose parts have `bits` bits, extended to the word's width.
Val partOf(Val word, unsigned index, unsigned bits, bool isSigned) {
  const unsigned rest = word.bits() - bits;
  return shiftRight(word << (rest - index * bits), word.like(rest), isSigned);
}

/// The sum of the products of the signed halves of two words: one instruction on any x86-64.
Val dotOfHalves(Val a, Val b) {
  Builder& builder = a.builder();
  const unsigned bits = builder.host().vectorBits;
  const char* name = bits == 512   ? "llvm.x86.avx512.pmaddw.d.512"
                     : bits == 256 ? "llvm.x86.avx2.pmadd.wd"
                                   : "llvm.x86.sse2.pmadd.wd";
  return inPieces(bits / 32, {a, b}, [&](const Vals& x) {
    return builder.intrinsic(name, {splitLanes(x[0], 2), splitLanes(x[1], 2)});
  });
}

Val dotProduct(const ir::Operation& operation, Val a, Val b, Val sum) {
  const bool isSignedA = isSigned(operation.type);
  const bool isSignedB = isSigned(operation.sourceType);
  const auto mode = operation.modeAs<ir::DotMode>();
  if (mode == ir::DotMode::Bytes) {
    const auto bytes = [](Val word, unsigned parity, bool isSigned) {
      return joinLanes(partOf(splitLanes(word, 2), parity, 8, isSigned), 2);
    };
    for (const unsigned parity : {0, 1})
      sum = sum + dotOfHalves(bytes(a, parity, isSignedA), bytes(b, parity, isSignedB));
    return sum;
  }
  const unsigned firstByte = mode == ir::DotMode::HalvesByHighBytes ? 2 : 0;
  for (const unsigned i : {0, 1})
    sum = sum + partOf(a, i, 16, isSignedA) * partOf(b, firstByte + i, 8, isSignedB);
  return sum;
}

} // namespace

Vals emitInteger(const ir::Operation& operation, const Vals& sources) {
  const bool isSigned = ir::isSigned(operation.type);
  const Val a = sources[0];
  const Val b = sources.size() > 1 ? sources[1] : Val();
  Builder& builder = a.builder();
  switch (operation.op) {
  case Op::Add: return {a + b};
  case Op::Sub: return {a - b};
  case Op::Mul: return {a * b};
  case Op::MulHigh: return {multiplyHigh(a, b, isSigned)};
  case Op::Div:
  case Op::Rem: return {emitDivision(operation, a, b)};
  case Op::AddSaturate:
    return {builder.intrinsic(isSigned ? "llvm.sadd.sat" : "llvm.uadd.sat", {a, b})};
  case Op::SubSaturate:
    return {builder.intrinsic(isSigned ? "llvm.ssub.sat" : "llvm.usub.sat", {a, b})};
  case Op::AddCarry: return addWithCarry(a, b, sources[2]);
  case Op::SubBorrow: return subtractWithBorrow(a, b, sources[2]);
  case Op::Min: return {minimum(a, b, isSigned)};
  case Op::Max: return {maximum(a, b, isSigned)};
  case Op::Abs: return {select(less(a, a.like(0), true), -a, a)};
  case Op::Compare: return {compare(operation.modeAs<ir::Comparison>(), a, b, isSigned)};
  case Op::Resize: return {resize(a, bitsOf(operation.type), ir::isSigned(operation.sourceType))};
  case Op::And: return {a & b};
  case Op::Or: return {a | b};
  case Op::Xor: return {a ^ b};
  case Op::Pack: return {pack(sources)};
  case Op::DotProduct: return {dotProduct(operation, a, b, sources[2])};
  case Op::PairAdd: return {joinLanes(splitLanes(a, 2) + splitLanes(b, 2), 2)};
  case Op::PairMin: return {joinLanes(minimum(splitLanes(a, 2), splitLanes(b, 2), isSigned), 2)};
  case Op::PairMax: return {joinLanes(maximum(splitLanes(a, 2), splitLanes(b, 2), isSigned), 2)};
  default: return {emitBits(operation, sources)};
  }
}

} // namespace heddle::jit
