// Integer division. x86 has none for vectors, so they go through floats.
#include "jit/ops/families.h"

#include <bit>

namespace heddle::jit {
namespace {

/// `scale / divisor` in floats of `bits` bits, divided once if all lanes share the divisor.
Val reciprocal(Val divisor, double scale, unsigned bits, bool isSigned) {
  const Val converted = integerToFloat(withoutSplat(divisor), bits, isSigned);
  return divide(converted.likeFloat(scale), converted);
}

Val truncatedProduct(Val a, Val factor, bool isSigned) {
  return floatToInteger(integerToFloat(a, factor.bits(), isSigned) * factor, a.bits(), isSigned);
}

/// Up to 32 bits. The reciprocal is a little large: more than the rounding errors, so that a whole
/// quotient is reached, and less than the least gap between any other and the next whole number.
Val narrowQuotient(Val a, Val b, bool isSigned) {
  const bool isWord = a.bits() == 32;
  const Val factor = reciprocal(b, isWord ? 1 + 0x1p-40 : 1 + 0x1p-20, isWord ? 64 : 32, isSigned);
  return truncatedProduct(a, factor, isSigned);
}

/// 64 bits. The reciprocal is a little small, so two estimates fall short by at most one.
Val wideQuotient(Val a, Val b, bool isSigned) {
  if (isSigned) {
    const auto signOf = [](Val x) { return shiftRight(x, x.like(63), true); };
    const auto negateIf = [](Val sign, Val x) { return (x ^ sign) - sign; };
    return negateIf(signOf(a ^ b),
                    wideQuotient(negateIf(signOf(a), a), negateIf(signOf(b), b), false));
  }
  const Val factor = reciprocal(b, 1 - 0x1p-50, 64, false);
  const Val coarse = truncatedProduct(a, factor, false);
  const Val rest = a - coarse * b;
  const Val fine = truncatedProduct(rest, factor, false);
  return coarse + fine + resize(lessEqual(b, rest - fine * b), 64);
}

/// Anything where `b` is zero.
Val quotient(Val a, Val b, bool isSigned) {
  const bool isWide = a.bits() == 64;
  const bool hasVectorForm = a.lanes() > 1 && (!isWide || a.builder().host().avx512);
  if (hasVectorForm && isWide) return wideQuotient(a, b, isSigned);

  // The most negative number over -1 overflows.
  const Val isNegation = isSigned ? equal(b, b.like(-1)) : a.builder().integer(1, 0);
  if (hasVectorForm) return select(isNegation, -a, narrowQuotient(a, b, isSigned));
  const Val harmless = select(isNegation | equal(b, b.like(0)), b.like(1), b);
  return select(isNegation, -a, divide(a, harmless, isSigned));
}

/// Whether LLVM can make shifts and multiplies of it.
bool isCheapDivisor(Val b) {
  const std::optional<int64_t> contents = b.constant();
  if (!contents || *contents == 0 || *contents == -1) return false;
  return b.bits() < 64 || b.lanes() == 1 || !b.builder().host().avx512 ||
         std::has_single_bit(static_cast<uint64_t>(*contents));
}

} // namespace

Val emitDivision(const ir::Operation& operation, Val a, Val b) {
  const bool isSigned = ir::isSigned(operation.type);
  const bool wantsQuotient = operation.op == ir::Op::Div;
  const bool isCheap = isCheapDivisor(b);
  const Val whole = isCheap ? divide(a, b, isSigned) : quotient(a, b, isSigned);
  // By zero, the hardware gives all ones for both.
  return select(equal(b, b.like(0)), a.like(-1), wantsQuotient ? whole : a - whole * b);
}

} // namespace heddle::jit
