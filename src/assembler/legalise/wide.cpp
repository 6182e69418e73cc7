// 64-bit integer arithmetic, in 32-bit halves.
#include "assembler/legalise/rewriter.h"
#include "ir/edit.h"
#include "support/bits.h"

#include <algorithm>
#include <bit>

namespace heddle::assembler {

using namespace ir;

namespace {

using Halves = Rewriter::Halves;

/// The product of two 32-bit values, each extended the same way.
struct WideProduct {
  Value a, b;
  bool isSigned = false;
};

/// The 32-bit value of which `value` is the extension, if any.
Value unextended(Rewriter& r, Value value, bool isSigned) {
  if (const auto constant = r.function.constantOf(value)) {
    const uint64_t extended = isSigned ? signExtend(*constant, 32) : *constant & lowMask(32);
    return extended == *constant ? r.constant(32, *constant) : Value{};
  }
  const Instruction* resize = r.match(value, Op::Resize);
  if (!resize || ir::isSigned(resize->sourceType) != isSigned) return {};
  return r.resize(resize->sources[0], 32, isSigned);
}

std::optional<WideProduct> asProduct(Rewriter& r, Value a, Value b) {
  for (const bool isSigned : {false, true}) {
    const Value x = unextended(r, a, isSigned), y = unextended(r, b, isSigned);
    if (x && y) return WideProduct{x, y, isSigned};
  }
  return std::nullopt;
}

/// Takes a shift or a bare extension as a product too.
std::optional<WideProduct> asProduct(Rewriter& r, Value value) {
  if (const Instruction* product = r.match(value, Op::Mul))
    return asProduct(r, product->sources[0], product->sources[1]);
  const Instruction* shift = r.match(value, Op::Shl);
  const uint64_t count = shift ? r.function.constantOf(shift->sources[1]).value_or(64) : 0;
  if (count >= 32 || r.function.isConstant(value)) return std::nullopt;
  return asProduct(r, shift ? shift->sources[0] : value, r.constant(64, uint64_t{1} << count));
}

Value madWide(Rewriter& r, const WideProduct& product, Value addend) {
  const Operation operation{
      .op = Op::MadWide, .type = Type::U64, .sourceType = integerType(32, product.isSigned)};
  return r.compute(operation, 64, {product.a, product.b, addend});
}

Halves multiply(Rewriter& r, const WideProduct& product) {
  if (r.chip.isa.wideMultiply) return r.unpack(madWide(r, product, r.constant(64, 0)));
  return {r.binary(Op::Mul, product.a, product.b),
          r.binary(Op::MulHigh, product.a, product.b, product.isSigned)};
}

Value funnel(Rewriter& r, Op op, Halves a, uint64_t count) {
  return r.compute({.op = op, .type = Type::U32}, 32, {a.low, a.high, r.constant(32, count)});
}

Halves shiftByConstant(Rewriter& r, Op op, Halves a, uint64_t count, bool isSigned) {
  const Value zero = r.constant(32, 0);
  if (op == Op::Shl) {
    if (count >= 32) return {zero, r.binary(op, a.low, count - 32)};
    return {r.binary(op, a.low, count), funnel(r, Op::FunnelLeft, a, count)};
  }
  if (count < 32)
    return {funnel(r, Op::FunnelRight, a, count), r.binary(op, a.high, count, isSigned)};
  return {r.binary(op, a.high, count - 32, isSigned),
          isSigned ? r.binary(op, a.high, 31, true) : zero};
}

/// Counts clamp, so a negative one shifts everything out.
Halves shiftByRegister(Rewriter& r, Op op, Halves a, Value count, bool isSigned) {
  const bool isLeft = op == Op::Shl;
  const Value from = isLeft ? a.low : a.high, into = isLeft ? a.high : a.low;
  const Value back = r.binary(Op::Sub, r.constant(32, 32), count);
  const Value crossing = r.binary(isLeft ? Op::Shr : Op::Shl, from, back);
  const Value near = r.binary(Op::Or, r.binary(op, into, count), crossing);
  const Value far = r.binary(op, from, r.binary(Op::Sub, count, 32), isSigned);
  const Value joined =
      isSigned ? r.select(r.compare(Comparison::Lt, count, r.constant(32, 32)), near, far)
               : r.binary(Op::Or, near, far);
  const Value rest = r.binary(op, from, count, isSigned);
  return isLeft ? Halves{rest, joined} : Halves{joined, rest};
}

Halves multiply(Rewriter& r, Value a, Value b) {
  if (const uint64_t factor = r.function.constantOf(b).value_or(0);
      std::has_single_bit(factor) && !r.chip.isa.wideMultiply)
    return shiftByConstant(r, Op::Shl, r.unpack(a), std::countr_zero(factor), false);
  if (const auto product = asProduct(r, a, b)) return multiply(r, *product);
  const Halves x = r.unpack(a), y = r.unpack(b);
  Halves result = multiply(r, {x.low, y.low});
  result.high = r.binary(Op::Add, result.high, r.binary(Op::Mul, x.low, y.high));
  result.high = r.binary(Op::Add, result.high, r.binary(Op::Mul, x.high, y.low));
  return result;
}

Value add(Rewriter& r, Op op, Value a, Value b) {
  if (op == Op::Add && r.chip.isa.wideMultiply) {
    if (const auto product = asProduct(r, b)) return madWide(r, *product, a);
    if (const auto product = asProduct(r, a)) return madWide(r, *product, b);
  }
  const Halves x = r.unpack(a), y = r.unpack(b);
  return r.pack(r.addHalves(op == Op::Add ? Op::AddCarry : Op::SubBorrow, x, y));
}

Value compare(Rewriter& r, Comparison comparison, Halves a, Halves b, bool isSigned) {
  const Value low = r.compare(comparison, a.low, b.low);
  const Value high = r.compare(comparison, a.high, b.high, isSigned);
  if (comparison == Comparison::Eq) return r.binary(Op::And, low, high);
  if (comparison == Comparison::Ne) return r.binary(Op::Or, low, high);
  return r.select(r.compare(Comparison::Eq, a.high, b.high), low, high);
}

Value select(Rewriter& r, Value predicate, Halves a, Halves b) {
  return r.pack({r.select(predicate, a.low, b.low), r.select(predicate, a.high, b.high)});
}

Value resize(Rewriter& r, const Instruction& instruction) {
  const Value a = instruction.sources[0];
  if (r.function.bits(a) == 64) return r.resize(r.unpack(a).low, bitsOf(instruction.type));
  const bool sign = isSigned(instruction.sourceType);
  const Value low = r.resize(a, 32, sign);
  return r.pack({low, sign ? r.binary(Op::Shr, low, 31, true) : r.constant(32, 0)});
}

Value split(Rewriter& r, const Instruction& instruction) {
  const Op op = instruction.op;
  const std::vector<Value>& sources = instruction.sources;
  const bool sign = isSigned(instruction.type);
  const auto both = [&](size_t first) {
    return std::array{r.unpack(sources[first]), r.unpack(sources[first + 1])};
  };
  switch (op) {
  case Op::Add:
  case Op::Sub: return add(r, op, sources[0], sources[1]);
  case Op::Mul: return r.pack(multiply(r, sources[0], sources[1]));
  case Op::And:
  case Op::Or:
  case Op::Xor: {
    const auto [a, b] = both(0);
    return r.pack({r.binary(op, a.low, b.low), r.binary(op, a.high, b.high)});
  }
  case Op::Shl:
  case Op::Shr: {
    const Halves a = r.unpack(sources[0]);
    const auto count = r.function.constantOf(sources[1]);
    return r.pack(count ? shiftByConstant(r, op, a, *count, sign)
                        : shiftByRegister(r, op, a, sources[1], sign));
  }
  case Op::Compare: {
    const auto [a, b] = both(0);
    return compare(r, instruction.modeAs<Comparison>(), a, b, sign);
  }
  case Op::Min:
  case Op::Max: {
    const auto [a, b] = both(0);
    return select(r, compare(r, op == Op::Min ? Comparison::Lt : Comparison::Gt, a, b, sign), a, b);
  }
  case Op::Select: {
    const auto [a, b] = both(1);
    return select(r, sources[0], a, b);
  }
  case Op::Resize: return resize(r, instruction);
  default: return {};
  }
}

/// A pack or unpack of a 64-bit value in more than two parts goes by way of its halves.
bool regroup(Rewriter& r, const Instruction& instruction) {
  const bool packs = instruction.op == Op::Pack;
  const std::vector<Value>& parts = packs ? instruction.sources : instruction.results;
  if (parts.size() <= 2 || parts.size() * r.function.bits(parts[0]) != 64) return false;
  const auto middle = parts.begin() + std::ssize(parts) / 2;
  const std::vector low(parts.begin(), middle), high(middle, parts.end());
  const Operation half{.op = instruction.op, .type = Type::B32};
  if (packs)
    return r.define(instruction, r.pack({r.compute(half, 32, low), r.compute(half, 32, high)}));
  const Halves halves = r.unpack(instruction.sources[0]);
  r.append(half, low, {halves.low});
  r.append(half, high, {halves.high});
  return true;
}

} // namespace

bool splitWide(Rewriter& r, const Instruction& instruction) {
  if (instruction.op == Op::Pack || instruction.op == Op::Unpack) return regroup(r, instruction);
  const bool isWide = bitsOf(instruction.type) == 64 || bitsOf(instruction.sourceType) == 64;
  return isWide && !instruction.relu && r.define(instruction, split(r, instruction));
}

bool splitWidePhis(Function& function) {
  std::vector<std::vector<Instruction>> unpacks(function.blocks.size());
  bool changed = false;
  for (Block& block : function.blocks) {
    std::vector<Instruction> highs, packs;
    for (Instruction& phi : phisOf(block)) {
      if (function.bits(phi.result()) != 64) continue;
      Instruction low = makePhi(function, function.newValue(32), {});
      Instruction& high = highs.emplace_back(makePhi(function, function.newValue(32), {}));
      for (size_t i = 0; i < phi.sources.size(); ++i) {
        unpacks[block.predecessors[i]].push_back(
            {{.op = Op::Unpack, .type = Type::B64},
             {low.sources.emplace_back(function.newValue(32)),
              high.sources.emplace_back(function.newValue(32))},
             {phi.sources[i]}});
      }
      packs.push_back(
          {{.op = Op::Pack, .type = Type::B64}, phi.results, {low.result(), high.result()}});
      phi = std::move(low);
      changed = true;
    }
    std::ranges::move(packs, std::back_inserter(highs));
    insert(block, phisOf(block).size(), std::move(highs));
  }
  for (BlockId id = 0; id < unpacks.size(); ++id)
    insertBeforeTerminator(function.blocks[id], std::move(unpacks[id]));
  return changed;
}

} // namespace heddle::assembler
