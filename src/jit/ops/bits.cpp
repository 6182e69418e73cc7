#include "jit/ops/families.h"
#include "jit/ops/vectors.h"
#include "support/error.h"

#include <array>

namespace heddle::jit {
namespace {

using ir::Op;

// A count as large as the width shifts everything out.

Val shiftLeftClamped(Val a, Val count) {
  return select(less(count, count.like(a.bits())), a << count, a.like(0));
}

Val shiftRightClamped(Val a, Val count, bool isSigned) {
  if (isSigned) return shiftRight(a, minimum(count, count.like(a.bits() - 1)), true);
  return select(less(count, count.like(a.bits())), a >> count, a.like(0));
}

Val funnelShift(const ir::Operation& operation, Val low, Val high, Val count) {
  const bool isLeft = operation.op == Op::FunnelLeft;
  const Val wrapped = low.builder().intrinsic(isLeft ? "llvm.fshl" : "llvm.fshr",
                                              {high, low, resize(count, low.bits())});
  if (!operation.saturate) return wrapped;
  return select(less(count, count.like(low.bits())), wrapped, isLeft ? low : high);
}

/// Ones in the low `length` bits of a value like `model`.
Val fieldMask(Val model, Val length) { return ~shiftLeftClamped(model.like(-1), length); }

Val extractField(Val a, Val position, Val length, bool isSigned) {
  const Val shifted = shiftRightClamped(a, position, isSigned);
  if (!isSigned) return shifted & fieldMask(a, length);
  const Val spare = length.like(a.bits()) - minimum(length, length.like(a.bits()));
  return shiftRightClamped(shiftLeftClamped(shifted, spare), spare, true);
}

Val insertField(Val field, Val base, Val position, Val length) {
  const Val mask = shiftLeftClamped(fieldMask(base, length), position);
  return (shiftLeftClamped(field, position) & mask) | (base & ~mask);
}

/// A constant selector that copies no signs is a shuffle of bytes.
Val shuffleBytes(Val a, Val b, uint64_t selector) {
  const unsigned bytes = 4 * a.lanes();
  std::vector<int> indices(bytes);
  for (unsigned i = 0; i < bytes; ++i) {
    const unsigned choice = selector >> (i % 4 * 4) & 7;
    indices[i] = static_cast<int>(choice / 4 * bytes + i / 4 * 4 + choice % 4);
  }
  return joinLanes(shuffle(concatenate(std::array{splitLanes(a, 4), splitLanes(b, 4)}), indices),
                   4);
}

Val permuteBytes(Val a, Val b, Val selector) {
  if (const auto known = selector.constant(); known && (*known & 0x8888) == 0 && a.lanes() > 1)
    return shuffleBytes(a, b, *known);
  Val result = a.like(0);
  for (int64_t i = 0; i < 4; ++i) {
    const Val choice = selector >> (4 * i);
    const auto has = [&](int64_t bit) { return notEqual(choice & bit, a.like(0)); };
    const Val atTop = select(has(4), b, a) << ((~choice & 3) << 3);
    const Val byte = select(has(8), shiftRight(atTop, a.like(31), true), atTop) >> 24;
    result = result | byte << (8 * i);
  }
  return result;
}

/// Expands a truth table on its first source, whose set half is the table's upper half.
Val applyTable(unsigned table, std::span<const Val> sources, Val model) {
  if (sources.empty()) return model.like((table & 1) != 0 ? -1 : 0);
  const unsigned half = 1U << (sources.size() - 1);
  const Val ifClear = applyTable(table, sources.subspan(1), model);
  const Val change = applyTable(table ^ table >> half, sources.subspan(1), model);
  return ifClear ^ (sources.front() & change);
}

} // namespace

Val emitBits(const ir::Operation& operation, const Vals& sources) {
  const bool isSigned = ir::isSigned(operation.type);
  const Val a = sources[0];
  Builder& builder = a.builder();
  // Only the 32-bit instructions cut a position or length down to a byte.
  const auto fieldCount = [&](size_t i) { return a.bits() == 32 ? sources[i] & 0xff : sources[i]; };
  switch (operation.op) {
  case Op::Shl: return shiftLeftClamped(a, sources[1]);
  case Op::Shr: return shiftRightClamped(a, sources[1], isSigned);
  case Op::FunnelLeft:
  case Op::FunnelRight: return funnelShift(operation, a, sources[1], sources[2]);
  case Op::PopCount: return resize(builder.intrinsic("llvm.ctpop", {a}), 32);
  case Op::LeadingZeros:
    return resize(builder.intrinsic("llvm.ctlz", {a, builder.integer(1, 0)}), 32);
  case Op::BitReverse: return builder.intrinsic("llvm.bitreverse", {a});
  case Op::BitExtract: return extractField(a, fieldCount(1), fieldCount(2), isSigned);
  case Op::BitInsert: return insertField(a, sources[1], fieldCount(2), fieldCount(3));
  case Op::Permute: return permuteBytes(a, sources[1], sources[2]);
  case Op::Logic3: return applyTable(operation.mode, sources, a);
  default: fail("the JIT cannot compute {}", info(operation.op).name);
  }
}

} // namespace heddle::jit
