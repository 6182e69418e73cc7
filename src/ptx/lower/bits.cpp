// Logic, shifts and bit fields.

#include "ir/permute.h"
#include "ptx/lower/arithmetic.h"
#include "ptx/lower/handlers.h"

namespace heddle::ptx {
namespace {

using ir::Comparison;
using ir::Op;
using ir::Type;
using ir::Value;
using enum ir::Type;

/// The IR gives untyped bits an unsigned type.
Type takeBits(Statement& statement, std::initializer_list<Type> allowed) {
  const Type type = statement.takeType(allowed);
  return ir::integerType(bitsOf(type), isSigned(type));
}

template <Op op>
void logic(Statement& statement) {
  lowerDirectly(statement, {.op = op, .type = takeBits(statement, {Pred, B16, B32, B64})}, 2);
}

void complement(Statement& statement) {
  statement.write(0,
                  statement.invert(statement.read(1, statement.takeType({Pred, B16, B32, B64}))));
}

void logicalNot(Statement& statement) {
  const Type type = statement.takeType({B16, B32, B64});
  statement.write(0, statement.select(isNonzero(statement, statement.read(1, type)),
                                      statement.constant(bitsOf(type), 0),
                                      statement.constant(bitsOf(type), 1)));
}

void logic3(Statement& statement) {
  const Type type = takeBits(statement, {B32});
  const uint64_t table = statement.immediate(statement.operand(4));
  if (table > 0xff) statement.fail("the truth table must be from 0 to 255");
  const Value result =
      statement.compute({.op = Op::Logic3, .type = type, .mode = static_cast<uint8_t>(table)}, 32,
                        readSources(statement, type, 3));
  const auto combine = statement.take<Op>({{"and", Op::And}, {"or", Op::Or}});
  if (!combine) return statement.write(0, result);
  statement.needs(70);
  const auto [word, predicate] = Statement::pair(statement.operand(0));
  statement.write(word, result);
  const Value isSet = isNonzero(statement, result);
  statement.write(predicate, statement.binary(*combine, isSet, statement.read(5, Pred)));
}

template <Op op>
void shift(Statement& statement) {
  const Type type = op == Op::Shl
                        ? statement.takeType({B16, B32, B64})
                        : statement.takeType({B16, B32, B64, U16, U32, U64, S16, S32, S64});
  const Value a = statement.read(1, type);
  statement.write(0, statement.binary(op, a, statement.read(2, U32), isSigned(type)));
}

void funnelShift(Statement& statement) {
  lowerDirectly(
      statement,
      {.op = statement.require<Op>("direction", {{"l", Op::FunnelLeft}, {"r", Op::FunnelRight}}),
       .type = takeBits(statement, {B32}),
       .saturate = takeClamps(statement)},
      3);
}

Value count(Statement& statement, Op op, Value a) {
  return statement.compute({.op = op, .type = ir::integerType(statement.function.bits(a))}, 32,
                           {a});
}

template <Op op>
void countBits(Statement& statement) {
  statement.write(0, count(statement, op, statement.read(1, statement.takeType({B32, B64}))));
}

void reverse(Statement& statement) {
  lowerDirectly(statement, {.op = Op::BitReverse, .type = takeBits(statement, {B32, B64})}, 1);
}

void findHighest(Statement& statement) {
  const Type type = statement.takeType({U32, U64, S32, S64});
  const unsigned top = bitsOf(type) - 1;
  Value a = statement.read(1, type);
  if (isSigned(type)) a = statement.binary(Op::Xor, a, statement.binary(Op::Shr, a, top, true));
  const Value zeros = count(statement, Op::LeadingZeros, a);
  statement.write(0,
                  statement.take("shiftamt")
                      ? statement.select(isNonzero(statement, a), zeros, statement.constant(32, -1))
                      : statement.binary(Op::Sub, statement.constant(32, top), zeros));
}

/// The position of the `n`th one in `mask`, counting from 1, by a binary search.
Value positionOfOne(Statement& statement, Value mask, Value n) {
  Value position = statement.constant(32, 0);
  for (unsigned step = 16; step > 0; step /= 2) {
    const Value further = statement.binary(Op::Add, position, step);
    const Value dropped = statement.binary(Op::Sub, statement.constant(32, 32), further);
    const Value below = count(statement, Op::PopCount, statement.binary(Op::Shl, mask, dropped));
    position = statement.select(statement.compare(Comparison::Lt, below, n), further, position);
  }
  return position;
}

void findNth(Statement& statement) {
  const std::vector<Value> x = readSources(statement, statement.takeType({B32}), 3);
  const Value mask = x[0], base = x[1], offset = x[2];
  const Value zero = statement.constant(32, 0);
  const Value isDownwards = statement.compare(Comparison::Lt, offset, zero, true);
  const Value upwards = statement.binary(Op::Shr, mask, base);
  const Value downwards =
      statement.compute({.op = Op::BitReverse, .type = U32}, 32,
                        {statement.binary(Op::Shl, mask, statement.binary(Op::Xor, base, 31))});
  // An offset of 0 looks at the base alone.
  const Value moving = statement.select(isDownwards, downwards, upwards);
  const Value only = statement.binary(Op::And, upwards, 1);
  const Value ahead = statement.select(isNonzero(statement, offset), moving, only);
  const Value n =
      statement.binary(Op::Max, statement.compute({.op = Op::Abs, .type = S32}, 32, {offset}), 1);

  const Value distance = positionOfOne(statement, ahead, n);
  const Value backwards = statement.binary(Op::Sub, zero, distance);
  const Value found =
      statement.binary(Op::Add, base, statement.select(isDownwards, backwards, distance));
  const Value exists = statement.compare(Comparison::Le, n, count(statement, Op::PopCount, ahead));
  statement.write(0, statement.select(exists, found, statement.constant(32, -1)));
}

template <Op op>
void bitField(Statement& statement) {
  const bool inserts = op == Op::BitInsert;
  const Type type =
      inserts ? takeBits(statement, {B32, B64}) : takeBits(statement, {U32, U64, S32, S64});
  std::vector<Value> sources = readSources(statement, type, inserts ? 2 : 1);
  for (int i = 0; i < 2; ++i) sources.push_back(statement.read(sources.size() + 1, U32));
  statement.write(0, statement.compute({.op = op, .type = type}, bitsOf(type), sources));
}

Value readCount(Statement& statement, size_t index, bool clamps) {
  return limitCount(statement, statement.read(index, U32), clamps);
}

void extend(Statement& statement) {
  const Type type = statement.takeType({U32, S32});
  const Value width = readCount(statement, 2, takeClamps(statement));
  statement.write(0,
                  statement.compute({.op = Op::BitExtract, .type = type}, 32,
                                    {statement.read(1, type), statement.constant(32, 0), width}));
}

void bitMask(Statement& statement) {
  statement.takeType({B32});
  const bool clamps = takeClamps(statement);
  const Value beyond =
      statement.binary(Op::Shl, statement.constant(32, -1), readCount(statement, 2, clamps));
  const Value ones = statement.invert(beyond);
  statement.write(0, statement.binary(Op::Shl, ones, readCount(statement, 1, clamps)));
}

void permute(Statement& statement) {
  const Type type = takeBits(statement, {B32});
  std::vector<Value> sources = readSources(statement, type, 3);
  using namespace ir::permute;
  if (const auto table = statement.take<uint64_t>({{"f4e", forward},
                                                   {"b4e", backward},
                                                   {"rc8", eachByte},
                                                   {"ecl", clampLeft},
                                                   {"ecr", clampRight},
                                                   {"rc16", eachHalf}})) {
    const Value first = statement.binary(Op::Shl, statement.binary(Op::And, sources[2], 3), 4);
    sources[2] =
        statement.resize(statement.binary(Op::Shr, statement.constant(64, *table), first), 32);
  }
  statement.write(0, statement.compute({.op = Op::Permute, .type = type}, 32, sources));
}

constexpr Handler handlers[] = {
    {"and", logic<Op::And>},
    {"or", logic<Op::Or>},
    {"xor", logic<Op::Xor>},
    {"not", complement},
    {"cnot", logicalNot},
    {"lop3", logic3, 50},
    {"shl", shift<Op::Shl>},
    {"shr", shift<Op::Shr>},
    {"shf", funnelShift, 32},
    {"popc", countBits<Op::PopCount>, 20},
    {"clz", countBits<Op::LeadingZeros>, 20},
    {"brev", reverse, 20},
    {"bfind", findHighest, 20},
    {"fns", findNth, 30},
    {"bfe", bitField<Op::BitExtract>, 20},
    {"bfi", bitField<Op::BitInsert>, 20},
    {"szext", extend, 70},
    {"bmsk", bitMask, 70},
    {"prmt", permute, 20},
};

} // namespace

std::span<const Handler> bitHandlers() { return handlers; }

} // namespace heddle::ptx
