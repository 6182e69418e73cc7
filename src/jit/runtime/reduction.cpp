#include "jit/runtime/reduction.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

namespace heddle::jit {
namespace {

using enum ir::AtomicOp;
using enum ir::Type;

template <class Bits, class Combine>
void updateEach(std::byte* to, std::span<const std::byte> from, Combine combine) {
  for (size_t at = 0; at + sizeof(Bits) <= from.size(); at += sizeof(Bits)) {
    Bits operand{};
    std::memcpy(&operand, &from[at], sizeof operand);
    const std::atomic_ref element(*reinterpret_cast<Bits*>(to + at));
    for (Bits old = element.load(std::memory_order_relaxed);
         !element.compare_exchange_weak(old, combine(old, operand));) {
    }
  }
}

template <class Integer>
void reduceIntegers(ir::AtomicOp op, std::byte* to, std::span<const std::byte> from) {
  updateEach<Integer>(to, from, [op](Integer a, Integer b) -> Integer {
    const auto bits = static_cast<std::make_unsigned_t<Integer>>(a);
    switch (op) {
    case Min: return std::min(a, b);
    case Max: return std::max(a, b);
    case And: return a & b;
    case Or: return a | b;
    case Xor: return a ^ b;
    case Inc: return a >= b ? 0 : bits + 1;
    case Dec: return a == 0 || a > b ? b : bits - 1;
    default: return bits + b;
    }
  });
}

/// A NaN loses to any number, and -0 is below +0.
float combineFloats(ir::AtomicOp op, float a, float b) {
  if (op == Add) return a + b;
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  return (a < b || (a == b && std::signbit(a))) == (op == Min) ? a : b;
}

/// A float has over twice the digits of either kind of half, so rounding twice does no harm.
uint16_t combineHalves(ir::AtomicOp op, ir::Type type, uint16_t a, uint16_t b) {
  const auto widen = [&](uint16_t bits) {
    return type == F16 ? static_cast<float>(std::bit_cast<_Float16>(bits))
                       : std::bit_cast<float>(uint32_t{bits} << 16);
  };
  const float result = combineFloats(op, widen(a), widen(b));
  if (std::isnan(result)) return 0x7fff;
  if (type == F16) return std::bit_cast<uint16_t>(static_cast<_Float16>(result));
  const auto bits = std::bit_cast<uint32_t>(result);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

uint32_t addSingles(uint32_t a, uint32_t b, bool flushes) {
  const auto flush = [&](float x) {
    return flushes && std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
  };
  const float sum = flush(flush(std::bit_cast<float>(a)) + flush(std::bit_cast<float>(b)));
  return std::isnan(sum) ? 0x7fffffff : std::bit_cast<uint32_t>(sum);
}

} // namespace

bool Reduction::exists() const {
  if (type == F32 || type == F64) return op == Add;
  if (isFloat(type)) return op <= Max;
  return bitsOf(type) >= 32 && (op <= Xor || type == U32);
}

void Reduction::apply(std::byte* to, std::span<const std::byte> from) const {
  switch (type) {
  case F16:
  case BF16:
    return updateEach<uint16_t>(
        to, from, [&](uint16_t a, uint16_t b) { return combineHalves(op, type, a, b); });
  case F32:
    return updateEach<uint32_t>(to, from,
                                [&](uint32_t a, uint32_t b) { return addSingles(a, b, flushes); });
  case F64: return updateEach<double>(to, from, std::plus{});
  case S32: return reduceIntegers<int32_t>(op, to, from);
  case S64: return reduceIntegers<int64_t>(op, to, from);
  default:
    return bitsOf(type) == 64 ? reduceIntegers<uint64_t>(op, to, from)
                              : reduceIntegers<uint32_t>(op, to, from);
  }
}

} // namespace heddle::jit
