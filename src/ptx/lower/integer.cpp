// Integer arithmetic, with and without carries.

#include "ir/arithmetic.h"
#include "ptx/lower/arithmetic.h"
#include "ptx/lower/handlers.h"

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using enum ir::Type;

enum class Part : uint8_t { Low, High, Wide };

/// Takes .u16x2 or .s16x2, as the word with the same sign.
std::optional<Type> takePairType(Statement& statement) {
  const auto type = statement.take<Type>({{"u16x2", U32}, {"s16x2", S32}});
  if (type) statement.needs(90);
  return type;
}

Part takePart(Statement& statement) {
  const auto part =
      statement.take<Part>({{"lo", Part::Low}, {"hi", Part::High}, {"wide", Part::Wide}});
  if (!part && statement.version() >= 14) statement.fail("expected .lo, .hi or .wide");
  return part.value_or(Part::Low);
}

/// Of the second and third operands.
Value product(Statement& statement, Type type, Part part) {
  Value a = statement.read(1, type);
  Value b = statement.read(2, type);
  if (part == Part::Wide) {
    if (bitsOf(type) == 64) statement.fail(".wide needs a type of 16 or 32 bits");
    a = statement.resize(a, 2 * bitsOf(type), isSigned(type));
    b = statement.resize(b, 2 * bitsOf(type), isSigned(type));
  }
  return statement.binary(part == Part::High ? Op::MulHigh : Op::Mul, a, b, isSigned(type));
}

Value product24(Statement& statement, Type type, Part part) {
  if (bitsOf(type) != 32 || part == Part::Wide)
    statement.fail("expected .lo or .hi, and a type of 32 bits");
  // Moved to the top of their words, the factors have bits 16 to 47 in their high product.
  const auto factor = [&](size_t index) {
    const Value word = statement.read(index, type);
    return part == Part::High ? statement.binary(Op::Shl, word, 8)
                              : fieldOf(statement, word, 0, 24, isSigned(type));
  };
  const Value a = factor(1);
  return statement.binary(part == Part::High ? Op::MulHigh : Op::Mul, a, factor(2), isSigned(type));
}

using Product = Value (*)(Statement&, Type, Part);

template <Product multiplied>
void multiply(Statement& statement) {
  const Type type = takeIntegerType(statement);
  statement.write(0, multiplied(statement, type, takePart(statement)));
}

template <Product multiplied>
void multiplyAdd(Statement& statement) {
  const Type type = takeIntegerType(statement);
  const Part part = takePart(statement);
  const Value term = multiplied(statement, type, part);
  const Value addend =
      statement.read(3, ir::integerType(statement.function.bits(term), isSigned(type)));
  const bool saturates = type == S32 && part == Part::High && statement.take("sat");
  statement.write(
      0, statement.binary(saturates ? Op::AddSaturate : Op::Add, term, addend, isSigned(type)));
}

template <Op plain, Op saturating>
void sum(Statement& statement) {
  if (const auto pair = plain == Op::Add ? takePairType(statement) : std::nullopt)
    return lowerDirectly(statement, {.op = Op::PairAdd, .type = *pair}, 2);
  const Type type = takeIntegerType(statement);
  const bool saturates = type == S32 && statement.take("sat");
  lowerDirectly(statement, {.op = saturates ? saturating : plain, .type = type}, 2);
}

template <Op op>
void divide(Statement& statement) {
  lowerDirectly(statement, {.op = op, .type = takeIntegerType(statement)}, 2);
}

void absolute(Statement& statement) {
  lowerDirectly(statement, {.op = Op::Abs, .type = statement.takeType({S16, S32, S64})}, 1);
}

void negate(Statement& statement) {
  const Type type = statement.takeType({S16, S32, S64});
  statement.write(0, statement.binary(Op::Sub, statement.constant(bitsOf(type), 0),
                                      statement.read(1, type), true));
}

template <Op whole, Op paired>
void extremum(Statement& statement) {
  const std::optional<Type> pair = takePairType(statement);
  const Type type = pair ? *pair : takeIntegerType(statement);
  Value result = statement.compute({.op = pair ? paired : whole, .type = type}, bitsOf(type),
                                   readSources(statement, type, 2));
  if (type == S32 && statement.take("relu")) {
    statement.needs(90);
    result = statement.binary(pair ? Op::PairMax : Op::Max, result, 0, true);
  }
  statement.write(0, result);
}

void sumOfDifference(Statement& statement) {
  const Type type = takeIntegerType(statement);
  const std::vector<Value> x = readSources(statement, type, 3);
  statement.write(0, statement.binary(
                         Op::Add, absoluteDifference(statement, x[0], x[1], isSigned(type)), x[2]));
}

void dotProduct(Statement& statement) {
  using enum ir::DotMode;
  const ir::DotMode mode = statement.opcode() == "dp4a"
                               ? Bytes
                               : statement.require<ir::DotMode>(
                                     "half", {{"lo", HalvesByLowBytes}, {"hi", HalvesByHighBytes}});
  lowerDirectly(statement,
                {.op = Op::DotProduct,
                 .type = statement.takeType({U32, S32}),
                 .sourceType = statement.takeType({U32, S32}),
                 .mode = ir::asMode(mode)},
                3);
}

/// add.cc, addc and their kin, where a final c in the opcode reads the flag.
template <Op op>
void withCarry(Statement& statement) {
  const Type type = statement.takeType({U32, S32, U64, S64});
  const bool multiplies = statement.opcode().starts_with("mad");
  if (bitsOf(type) == 64) statement.needs(20);
  if (statement.has("wide")) statement.fail("expected .lo or .hi");
  const Value a =
      multiplies ? product(statement, type, takePart(statement)) : statement.read(1, type);
  const Value b = statement.read(multiplies ? 3 : 2, type);

  // The hardware subtracts by adding the complement, so its flag is clear after a borrow.
  const auto asFlag = [&](Value carry) {
    return op == Op::AddCarry ? carry : statement.invert(carry);
  };
  const Value carryIn =
      statement.opcode().ends_with('c') ? asFlag(statement.carry()) : statement.constant(1, 0);
  const Value result = statement.function.newValue(bitsOf(type));
  const Value carryOut = statement.function.newValue(1);
  statement.append({.op = op, .type = type}, {result, carryOut}, {a, b, carryIn});
  statement.write(0, result);
  if (statement.take("cc")) statement.writeCarry(asFlag(carryOut));
}

template <void (*lowerInteger)(Statement&)>
void byType(Statement& statement) {
  (isFloat(statement.peekType()) ? lowerFloat : lowerInteger)(statement);
}

constexpr Handler handlers[] = {
    {"add", byType<sum<Op::Add, Op::AddSaturate>>},
    {"sub", byType<sum<Op::Sub, Op::SubSaturate>>},
    {"mul", byType<multiply<product>>},
    {"mad", byType<multiplyAdd<product>>},
    {"div", byType<divide<Op::Div>>},
    {"abs", byType<absolute>},
    {"neg", byType<negate>},
    {"min", byType<extremum<Op::Min, Op::PairMin>>},
    {"max", byType<extremum<Op::Max, Op::PairMax>>},
    {"rem", divide<Op::Rem>},
    {"mul24", multiply<product24>},
    {"mad24", multiplyAdd<product24>},
    {"sad", sumOfDifference},
    {"dp2a", dotProduct, 61},
    {"dp4a", dotProduct, 61},
    {"add", withCarry<Op::AddCarry>, 10, "cc"},
    {"sub", withCarry<Op::SubBorrow>, 10, "cc"},
    {"mad", withCarry<Op::AddCarry>, 20, "cc"},
    {"addc", withCarry<Op::AddCarry>},
    {"subc", withCarry<Op::SubBorrow>},
    {"madc", withCarry<Op::AddCarry>, 20},
};

} // namespace

std::span<const Handler> integerHandlers() { return handlers; }

} // namespace heddle::ptx
