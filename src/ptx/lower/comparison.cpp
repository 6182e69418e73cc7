// Comparison and selection.

#include "ptx/lower/arithmetic.h"
#include "ptx/lower/handlers.h"

namespace heddle::ptx {
namespace {

using ir::Comparison;
using ir::Op;
using ir::Type;
using ir::Value;
using enum ir::Type;

Type takeSelectedType(Statement& statement) {
  const Type type = statement.takeType({B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64});
  if (type == F64) statement.needs(13);
  return type;
}

void needsHalfComparison(Statement& statement, Type type) {
  if (elementOf(type) == F16) statement.needs(53);
  if (elementOf(type) == BF16) statement.needs(90);
}

Type takeComparedType(Statement& statement) {
  if (bitsOf(elementOf(statement.peekType())) != 16) return takeSelectedType(statement);
  const Type type = statement.takeType();
  needsHalfComparison(statement, type);
  return type;
}

Comparison takeComparison(Statement& statement, Type type) {
  using enum Comparison;
  if (info(type).kind == ir::TypeKind::Bits && !statement.has("eq") && !statement.has("ne"))
    statement.fail("untyped bits compare only with .eq and .ne");
  if (const auto ordered = takeOrderedComparison(statement)) return *ordered;
  if (isFloat(type))
    return statement.require<Comparison>("comparison", {{"equ", EqU},
                                                        {"neu", NeU},
                                                        {"ltu", LtU},
                                                        {"leu", LeU},
                                                        {"gtu", GtU},
                                                        {"geu", GeU},
                                                        {"num", Ordered},
                                                        {"nan", Unordered}});
  const auto comparison =
      statement.require<Comparison>("comparison", {{"lo", Lt}, {"ls", Le}, {"hi", Gt}, {"hs", Ge}});
  if (isSigned(type)) statement.fail("this comparison needs an unsigned type");
  return comparison;
}

ir::Operation comparing(Statement& statement, Type type, Comparison comparison) {
  const Type element = elementOf(type);
  return {.op = isFloat(type) ? Op::FCompare : Op::Compare,
          .type = isFloat(type) ? element : ir::integerType(bitsOf(type), isSigned(type)),
          .mode = asMode(comparison),
          .flush = (element == F16 || element == F32) && statement.take("ftz")};
}

/// Compares the second and third operands, giving a predicate for each half of a packed type.
std::vector<Value> compareOperands(Statement& statement, Type type) {
  const ir::Operation operation = comparing(statement, type, takeComparison(statement, type));
  const std::vector<Value> a = elementsOf(statement, statement.read(1, type), type);
  const std::vector<Value> b = elementsOf(statement, statement.read(2, type), type);
  std::vector<Value> outcomes;
  outcomes.reserve(2);
  for (size_t i = 0; i < a.size(); ++i)
    outcomes.push_back(statement.compute(operation, 1, {a[i], b[i]}));
  return outcomes;
}

/// Combines each outcome with the fourth operand, if a modifier says how.
void combine(Statement& statement, std::vector<Value>& outcomes) {
  const auto op = statement.take<Op>({{"and", Op::And}, {"or", Op::Or}, {"xor", Op::Xor}});
  if (!op) return;
  const Value other = statement.read(3, Pred);
  for (Value& outcome : outcomes) outcome = statement.binary(*op, outcome, other);
}

void setPredicate(Statement& statement) {
  std::vector<Value> outcomes = compareOperands(statement, takeComparedType(statement));
  const auto [first, second] = Statement::pair(statement.operand(0));
  if (outcomes.size() == 1 && !second.is(Operand::Kind::Sink))
    outcomes.push_back(statement.invert(outcomes.front()));
  combine(statement, outcomes);
  statement.write(first, outcomes.front());
  statement.write(second, outcomes.back());
}

uint64_t truthOf(Type type) {
  switch (elementOf(type)) {
  case F16: return 0x3c00;
  case BF16: return 0x3f80;
  case F32: return 0x3f800000;
  default: return ~uint64_t{0};
  }
}

void set(Statement& statement) {
  const Type result = statement.takeType({U16, S16, U32, S32, F16, F16x2, BF16, BF16x2, F32});
  const Type type = takeComparedType(statement);
  needsHalfComparison(statement, result);
  const bool isPacked = elementOf(type) != type;
  if (result != type && (isPacked ? result != U32 && result != S32 : elementOf(result) != result))
    statement.fail("a .{} cannot hold the comparison of a .{}", info(result).name, info(type).name);

  std::vector<Value> outcomes = compareOperands(statement, type);
  if (result == F16) statement.take("ftz"); // It is allowed there whatever is compared.
  combine(statement, outcomes);
  const unsigned bits = bitsOf(result) / outcomes.size();
  for (Value& outcome : outcomes)
    outcome = statement.select(outcome, statement.constant(bits, truthOf(result)),
                               statement.constant(bits, 0));
  statement.write(0, packed(statement, outcomes));
}

void choose(Statement& statement, Type type, Value predicate) {
  const std::vector<Value> choices = readSources(statement, type, 2);
  statement.write(0, statement.select(predicate, choices[0], choices[1]));
}

void selectByPredicate(Statement& statement) {
  choose(statement, takeSelectedType(statement), statement.read(3, Pred));
}

void selectBySign(Statement& statement) {
  const Type type = takeSelectedType(statement);
  const Type tested = statement.takeType({S32, F32});
  choose(statement, type,
         statement.compute(comparing(statement, tested, Comparison::Ge), 1,
                           {statement.read(3, tested), statement.constant(32, 0)}));
}

constexpr Handler handlers[] = {
    {"setp", setPredicate},
    {"set", set},
    {"selp", selectByPredicate},
    {"slct", selectBySign},
};

} // namespace

std::span<const Handler> comparisonHandlers() { return handlers; }

} // namespace heddle::ptx
