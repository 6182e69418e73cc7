#include "assembler/legalise/legalise.h"

#include "assembler/legalise/rewriter.h"
#include "ir/matrix.h"
#include "ir/passes/passes.h"
#include "support/bits.h"

namespace heddle::assembler {

using namespace ir;

namespace {

/// Where global addresses are 32 bits, the upper half of a pointer is never computed.
bool shortenAddress(Rewriter& r, const Instruction& instruction) {
  if (!isAccess(instruction.op) || instruction.space == Space::Generic ||
      r.function.bits(instruction.sources[0]) <= r.chip.isa.addressBits)
    return false;
  std::vector<Value> sources = instruction.sources;
  sources[0] = r.resize(sources[0], 32);
  r.append(instruction, instruction.results, std::move(sources), instruction.guard);
  return true;
}

/// An instruction can take one word of a constant bank as an operand, so those come one at a time.
bool splitBankLoad(Rewriter& r, const Instruction& load) {
  if (load.op != Op::Load || load.results.size() == 1) return false;
  const bool isFixed =
      load.space == Space::Param
          ? r.function.isConstant(load.sources[0])
          : load.space == Space::Const && r.match(load.sources[0], Op::VariableAddress);
  if (!isFixed) return false;
  Operation element = load;
  for (const Value result : load.results) {
    r.append(element, {result}, load.sources, load.guard);
    element.offset += bytesOf(load.type);
  }
  return true;
}

/// The registers of a fragment that repeat others need no room of their own.
bool mergeRepeatedFragment(Rewriter& r, const Instruction& load) {
  if (load.op != Op::FragmentLoad) return false;
  const size_t distinct = movedFragment(load).distinctRegisters();
  std::vector<Value> results = load.results;
  for (size_t i = distinct; i < results.size(); ++i)
    results[i] = r.function.newValue(r.function.bits(results[i]));
  r.append(load, results, load.sources, load.guard);
  for (size_t i = distinct; i < results.size(); ++i)
    r.append({.op = Op::Move, .type = Type::U32}, {load.results[i]}, {results[i % distinct]});
  return true;
}

bool prepareAccess(Rewriter& r, const Instruction& instruction) {
  return splitBankLoad(r, instruction) || shortenAddress(r, instruction) ||
         mergeRepeatedFragment(r, instruction);
}

Value expandFunnel(Rewriter& r, const Instruction& funnel) {
  const Value count =
      r.binary(funnel.saturate ? Op::Min : Op::And, funnel.sources[2], funnel.saturate ? 32 : 31);
  const Value rest = r.binary(Op::Sub, r.constant(32, 32), count);
  const bool isLeft = funnel.op == Op::FunnelLeft;
  const Value low = r.binary(Op::Shr, funnel.sources[0], isLeft ? rest : count);
  return r.binary(Op::Or, low, r.binary(Op::Shl, funnel.sources[1], isLeft ? count : rest));
}

Value expandField(Rewriter& r, const Instruction& field) {
  const auto position = r.function.constantOf(field.sources[field.sources.size() - 2]);
  const auto length = r.function.constantOf(field.sources.back());
  const unsigned bits = bitsOf(field.type);
  if (!position || !length || *length == 0 || *position + *length > bits) return {};
  const Value a = field.sources[0];
  if (field.op == Op::BitInsert) {
    const uint64_t mask = lowMask(*length) << *position;
    const Value placed = r.binary(Op::And, r.binary(Op::Shl, a, *position), mask);
    return r.binary(Op::Or, placed, r.binary(Op::And, field.sources[1], ~mask));
  }
  if (!isSigned(field.type))
    return r.binary(Op::And, r.binary(Op::Shr, a, *position), lowMask(*length));
  return r.binary(Op::Shr, r.binary(Op::Shl, a, bits - *position - *length), bits - *length, true);
}

bool expandBitField(Rewriter& r, const Instruction& instruction) {
  return (instruction.op == Op::BitExtract || instruction.op == Op::BitInsert) &&
         (!r.chip.isa.bitField || bitsOf(instruction.type) == 64) &&
         r.define(instruction, expandField(r, instruction));
}

bool expandBeforeSplitting(Rewriter& r, const Instruction& instruction) {
  return prepareAccess(r, instruction) || expandDivision(r, instruction) ||
         expandBitField(r, instruction);
}

bool expandAfterSplitting(Rewriter& r, const Instruction& instruction) {
  if (instruction.op == Op::FunnelLeft || instruction.op == Op::FunnelRight)
    return !r.chip.isa.funnelShift && r.define(instruction, expandFunnel(r, instruction));
  return narrowProduct(r, instruction);
}

bool limitOffset(Rewriter& r, const Instruction& access) {
  constexpr unsigned onChipOffsetBits = 16;
  if (!isAccess(access.op) || access.space == Space::Param || access.space == Space::Const)
    return false;
  const bool isOnChip = access.space == Space::Shared || access.space == Space::Local;
  const unsigned bits = std::max(r.chip.isa.offsetBits, isOnChip ? onChipOffsetBits : 0);
  Operation operation = access;
  operation.offset = bits == 0 ? 0 : signExtend(access.offset, bits);
  const uint64_t excess = access.offset - operation.offset;
  if (excess == 0) return false;
  std::vector<Value> sources = access.sources;
  Value& address = sources[0];
  if (r.function.bits(address) == 32) {
    address = r.binary(Op::Add, address, excess);
  } else {
    const Rewriter::Halves addend{r.constant(32, excess), r.constant(32, excess >> 32)};
    address = r.pack(r.addHalves(Op::AddCarry, r.unpack(address), addend));
  }
  r.append(operation, access.results, std::move(sources), access.guard);
  return true;
}

} // namespace

void legalise(Function& function, const arch::Chip& chip) {
  bool changed = Rewriter::apply(function, chip, expandBeforeSplitting);
  changed |= Rewriter::apply(function, chip, expandWideHighProduct);
  if (changed) simplify(function);
  changed = Rewriter::apply(function, chip, splitWide);
  changed |= splitWidePhis(function);
  if (changed) simplify(function);
  if (Rewriter::apply(function, chip, expandAfterSplitting)) simplify(function);
}

void limitOffsets(Function& function, const arch::Chip& chip) {
  Rewriter::apply(function, chip, limitOffset);
}

} // namespace heddle::assembler
