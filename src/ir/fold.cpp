#include "ir/fold.h"

#include "support/bits.h"

#include <algorithm>
#include <bit>

namespace heddle::ir {
namespace {

/// Holds any operand with its sign, and the exact result of any op but an unsigned product.
using Wide = __int128;

Wide widen(uint64_t value, Type type) {
  return isSigned(type) ? Wide{signExtend(value, bitsOf(type))} : Wide{value};
}

std::optional<Wide> compare(Comparison comparison, Wide a, Wide b) {
  switch (comparison) {
  case Comparison::Eq: return a == b;
  case Comparison::Ne: return a != b;
  case Comparison::Lt: return a < b;
  case Comparison::Le: return a <= b;
  case Comparison::Gt: return a > b;
  case Comparison::Ge: return a >= b;
  default: return std::nullopt;
  }
}

uint64_t logic3(uint8_t table, uint64_t a, uint64_t b, uint64_t c) {
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; ++row)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

std::optional<Wide> evaluate(const Operation& operation, std::span<const uint64_t> sources) {
  const unsigned bits = bitsOf(operation.type);
  const Wide a = widen(sources[0], operation.type);
  const Wide b = sources.size() > 1 ? widen(sources[1], operation.type) : 0;
  const auto product = [&] { return static_cast<unsigned __int128>(a) * b; };
  const auto count = [&] { return std::min<uint64_t>(sources[1], bits); };
  const bool divides = b != 0 && b != -1;
  switch (operation.op) {
  case Op::Add: return a + b;
  case Op::Sub: return a - b;
  case Op::Mul: return product();
  case Op::MulHigh: return product() >> bits;
  case Op::Div: return divides ? std::optional(a / b) : std::nullopt;
  case Op::Rem: return divides ? std::optional(a % b) : std::nullopt;
  case Op::Min: return std::min(a, b);
  case Op::Max: return std::max(a, b);
  case Op::Abs: return a < 0 ? -a : a;
  case Op::Compare: return compare(operation.modeAs<Comparison>(), a, b);
  case Op::Resize: return widen(sources[0], operation.sourceType);
  case Op::And: return a & b;
  case Op::Or: return a | b;
  case Op::Xor: return a ^ b;
  case Op::Shl: return a << count();
  case Op::Shr: return a >> count();
  case Op::PopCount: return std::popcount(sources[0]);
  case Op::LeadingZeros: return bits - std::bit_width(sources[0]);
  case Op::Logic3: return logic3(operation.mode, sources[0], sources[1], sources[2]);
  default: return std::nullopt;
  }
}

} // namespace

std::optional<uint64_t> foldInteger(const Operation& operation, std::span<const uint64_t> sources) {
  if (operation.op == Op::Move) return sources[0];
  if (operation.op == Op::Select) return sources[0] ? sources[1] : sources[2];
  if (info(operation.op).family != Family::Integer || operation.type == Type::None ||
      operation.saturate || operation.relu || sources.empty())
    return std::nullopt;
  const std::optional<Wide> result = evaluate(operation, sources);
  if (!result) return std::nullopt;
  return static_cast<uint64_t>(*result) & lowMask(bitsOf(operation.type));
}

} // namespace heddle::ir
