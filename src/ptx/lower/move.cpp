// Moves, and conversions between kinds of address.

#include "ptx/lower/body.h"
#include "ptx/lower/handlers.h"
#include "ptx/syntax/limits.h"

#include <bit>

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Space;
using ir::Type;
using ir::Value;
using enum ir::Type;
using Kind = Operand::Kind;

/// The untyped type of each of the parts into which a vector splits `bits`.
Type partType(const Statement& statement, unsigned bits, size_t count) {
  if (count > 4 || !std::has_single_bit(count) || bits / count < 8 || bits / count > 64)
    statement.fail("{} bits cannot be split into {} parts", bits, count);
  constexpr Type types[] = {B8, B16, B32, B64};
  return types[std::countr_zero(bits / count / 8)];
}

/// The same bits as `values`, in `count` parts.
std::vector<Value> regroup(Statement& statement, std::vector<Value> values, size_t count) {
  if (values.size() == count) return values;
  const unsigned bits = statement.function.bits(values.front());
  std::vector<Value> groups;
  if (values.size() > count) {
    const auto each = static_cast<unsigned>(values.size() / count);
    for (auto first = values.begin(); first != values.end(); first += each)
      groups.push_back(statement.compute({.op = Op::Pack, .type = ir::integerType(bits * each)},
                                         bits * each, {first, first + each}));
    return groups;
  }
  const auto each = static_cast<unsigned>(count / values.size());
  for (const Value value : values) {
    const std::vector<Value> parts = statement.newValues(each, bits / each);
    statement.append({.op = Op::Unpack, .type = ir::integerType(bits)}, parts, {value});
    groups.insert(groups.end(), parts.begin(), parts.end());
  }
  return groups;
}

void move(Statement& statement) {
  const unsigned lanes = statement.takeVector();
  const Type type = statement.takeType(
      {Pred, B16, B32, B64, B128, U16, U32, U64, S16, S32, S64, F16, F16x2, F32, F64});
  const Operand &destination = statement.operand(0), &source = statement.operand(1);
  if (type == B128) statement.needs(70);

  if (lanes > 1) {
    statement.writeVector(destination, statement.readVector(source, type, lanes));
  } else if (source.is(Kind::Address) && source.elements.front().is(Kind::Symbol)) {
    const auto [base, offset] = statement.address(source, source.elements.front().symbol->space);
    statement.write(destination, statement.binary(Op::Add, statement.resize(base, bitsOf(type)),
                                                  static_cast<uint64_t>(offset)));
  } else if (source.is(Kind::Vector) || destination.is(Kind::Vector)) {
    const size_t from = source.parts().size(), to = destination.parts().size();
    partType(statement, bitsOf(type), to);
    const Type part = from == 1 ? type : partType(statement, bitsOf(type), from);
    statement.writeVector(destination,
                          regroup(statement, statement.readVector(source, part, from), to));
  } else {
    statement.write(destination, statement.read(source, type));
  }
}

Space requireSpace(Statement& statement) {
  const Space space = statement.takeSpace();
  if (space == Space::Generic) statement.fail("the state space is missing");
  needsUnlessRetargeted(statement, space == Space::Param ? 70 : 20);
  return space;
}

void convertAddress(Statement& statement) {
  const bool isFromGeneric = statement.take("to");
  const Space space = requireSpace(statement);
  const Type type = statement.takeType({U32, U64});
  const Operand& source = statement.operand(1);
  Value address = statement.read(source, type);
  const unsigned bits = addressBits(statement, space);
  if (isFromGeneric) {
    address = statement.compute(
        {.op = Op::FromGeneric, .type = ir::integerType(bits), .space = space}, bits,
        {statement.resize(address, addressBits(statement, ir::Space::Generic))});
  } else {
    // A device function's parameter is in local memory once its address is taken.
    const Space actual = source.is(Kind::Symbol) ? source.symbol->space : space;
    if (!holds(space, actual) && (space != Space::Param || actual != Space::Local))
      statement.fail("{} is not a variable in this state space", quoted(source.name));
    address = toGeneric(statement, statement.resize(address, bits), actual);
  }
  statement.write(0, statement.resize(address, bitsOf(type)));
}

void isInSpace(Statement& statement) {
  const Space space = requireSpace(statement);
  const Type type = ir::integerType(addressBits(statement, ir::Space::Generic));
  const Operand& source = statement.operand(1);
  if (source.is(Kind::Symbol)) statement.fail("expected a generic address in a register");
  const Value address = statement.read(source, source.is(Kind::Register) ? source.type : type);
  statement.write(0, statement.compute({.op = Op::InSpace, .type = type, .space = space}, 1,
                                       {statement.resize(address, bitsOf(type))}));
}

/// mapa and getctarank, which take a cluster address or its generic form.
void lowerRankOp(Statement& statement) {
  const bool isGeneric = !statement.take("shared::cluster");
  const Type type = statement.takeType({U32, U64});
  const Value given = statement.read(1, type);
  const Value address = isGeneric ? toCluster(statement, given) : statement.resize(given, 32);
  if (statement.opcode() == "getctarank")
    return statement.write(0, statement.compute({.op = Op::RankOf, .type = U32}, 32, {address}));
  Value mapped =
      statement.compute({.op = Op::MapShared, .type = U32}, 32, {address, statement.read(2, U32)});
  if (isGeneric) mapped = toGeneric(statement, mapped, Space::Cluster);
  statement.write(0, statement.resize(mapped, bitsOf(type)));
}

// alloca hands out a fixed part of the frame, from the top down.

Value stackPointer(Statement& statement) {
  Body& body = statement.body;
  if (!body.stackPointer) {
    body.stackPointer = statement.function.newValue(32);
    body.stackStart = body.growFrame(limits::allocaBytes, 16);
  }
  return body.stackPointer;
}

void saveStack(Statement& statement) {
  statement.write(
      0, statement.resize(stackPointer(statement), bitsOf(statement.takeType({U32, U64}))));
}

void restoreStack(Statement& statement) {
  const Value saved = statement.read(0, statement.takeType({U32, U64}));
  statement.assign(stackPointer(statement), statement.resize(saved, 32));
}

void allocate(Statement& statement) {
  const Type type = statement.takeType({U32, U64});
  const uint64_t alignment =
      statement.operandCount() > 2 ? statement.immediate(statement.operand(2)) : 8;
  if (!std::has_single_bit(alignment) || alignment > limits::allocaBytes)
    statement.fail("the alignment must be a power of two, up to {}", limits::allocaBytes);
  const Value size = statement.read(1, type), top = stackPointer(statement);
  const Value bottom = statement.compute(
      {.op = Op::FrameAddress, .type = U32, .offset = statement.body.stackStart}, 32, {});
  const Value block = statement.binary(
      Op::And, statement.binary(Op::Sub, top, statement.resize(size, 32)), 0 - alignment);
  const Value room = statement.resize(statement.binary(Op::Sub, top, bottom), bitsOf(type));
  const Value overflows =
      statement.binary(Op::Or, statement.compare(ir::Comparison::Gt, size, room),
                       statement.compare(ir::Comparison::Lt, block, bottom));
  statement.append({.op = Op::Trap}, {}, {}, overflows);
  statement.assign(top, block);
  statement.write(0, statement.resize(block, bitsOf(type)));
}

constexpr Handler handlers[] = {
    {"mov", move},
    {"cvta", convertAddress},
    {"isspacep", isInSpace},
    {"mapa", lowerRankOp, 90},
    {"getctarank", lowerRankOp, 90},
    {"stacksave", saveStack, 52},
    {"stackrestore", restoreStack, 52},
    {"alloca", allocate, 52},
};

} // namespace

std::span<const Handler> moveHandlers() { return handlers; }

} // namespace heddle::ptx
