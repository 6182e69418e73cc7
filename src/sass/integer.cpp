// Integer and predicate instructions. They take the shapes that `ir::fusePairs` and the JIT's
// address analysis know, wherever the operands allow.
#include "ir/arithmetic.h"
#include "ir/permute.h"
#include "sass/statement.h"

#include <algorithm>
#include <array>
#include <bit>

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::Comparison;
using ir::Op;
using ir::Type;

bool takeSign(Statement& s) { return !s.take("U32"); }
bool isDiscarded(const Token& target) { return target.name == "PT" || target.name == "UPT"; }
bool isSubtracted(const Term& term) { return term.negated || term.inverted; }

/// Adds terms and the carries that .X brings in, and writes the carry of each addition.
Value addWithCarries(Statement& s, std::vector<Term> terms, const std::vector<Token>& carriesOut) {
  const Term zero{immediate(0, terms[0].value.bits)};
  Values carries;
  if (s.take("X"))
    while (s.atPredicate()) carries.push_back(s.predicate());
  std::erase_if(carries, isZero);
  std::erase_if(terms, [](const Term& term) { return isZero(term.value) && !isSubtracted(term); });
  std::ranges::stable_partition(terms, [](const Term& term) { return !isSubtracted(term); });
  if (terms.empty() || isSubtracted(terms[0])) terms.insert(terms.begin(), zero);
  terms.resize(std::max(terms.size(), carries.size() + 1), zero);
  carries.resize(terms.size() - 1, immediate(0, 1));

  Value sum = terms[0].value;
  Values carried(carriesOut.size(), immediate(0, 1));
  for (size_t at = 1; at < terms.size(); ++at) {
    const Term& term = terms[at];
    const Value carry = carries[at - 1];
    if (carriesOut.empty() && isZero(carry) && !term.inverted) {
      sum = s.binary(term.negated ? Op::Sub : Op::Add, sum, term.value);
      continue;
    }
    // -b is ~b and a carry of one, and a borrow is the lack of a carry.
    const Values results =
        s.emit({.op = isSubtracted(term) ? Op::SubBorrow : Op::AddCarry,
                .type = ir::integerType(sum.bits)},
               {sum.bits, 1}, {sum, term.value, term.inverted ? s.invert(carry) : carry});
    sum = results[0];
    if (carried.empty()) continue;
    Value& out = carried[std::min(at, carried.size()) - 1];
    out = s.binary(Op::Or, out, isSubtracted(term) ? s.invert(results[1]) : results[1]);
  }
  for (size_t at = 0; at < carried.size(); ++at) s.write(carriesOut[at], carried[at]);
  return sum;
}

std::vector<Token> takeCarriesOut(Statement& s) {
  std::vector<Token> targets;
  while (s.atPredicate()) targets.push_back(s.token());
  std::erase_if(targets, isDiscarded);
  return targets;
}

void add3(Statement& s) {
  const Token d = s.token();
  const std::vector<Token> carries = takeCarriesOut(s);
  const unsigned bits = s.take("64") ? 64 : 32;
  s.write(d, addWithCarries(s, {s.term(bits), s.term(bits), s.term(bits)}, carries));
}

void add2(Statement& s) {
  const Token d = s.token();
  if (s.take("16x2"))
    return s.write(
        d, s.compute({.op = Op::PairAdd, .type = Type::U32}, 32, {s.integer(), s.integer()}));
  s.write(d, addWithCarries(s, {s.term(), s.term()}, {}));
}

Value product(Statement& s, Value a, Value b) {
  if (isZero(a) || isZero(b)) return immediate(0, a.bits);
  if (b.kind != Value::Kind::Immediate || !std::has_single_bit(b.value))
    return s.binary(Op::Mul, a, b);
  return b.value == 1 ? a : s.binary(Op::Shl, a, immediate(std::countr_zero(b.value)));
}

void multiplyAdd(Statement& s) {
  s.allow({"MOV", "IADD", "SHL"});
  const bool isSigned = takeSign(s), isHigh = s.take("HI"), isWide = isHigh || s.take("WIDE");
  const Token d = s.token();
  const std::vector<Token> carries = takeCarriesOut(s);
  const Value a = s.integer(), b = s.integer();
  if (!isWide) return s.write(d, addWithCarries(s, {{product(s, a, b)}, s.term()}, carries));
  const Term c = s.term(64);
  if (isHigh && isZero(c.value) && !isSubtracted(c) && carries.empty() && s.remaining() == 0)
    return s.write(d, s.binary(Op::MulHigh, a, b, isSigned));
  const Value wideA = s.resize(a, 64, isSigned), wideB = s.resize(b, 64, isSigned);
  const Value sum = addWithCarries(s, {{s.binary(Op::Mul, wideA, wideB)}, c}, carries);
  s.write(d, isHigh ? s.part(sum, 32, 1) : sum);
}

Value funnel(Statement& s, Op op, Value low, Value high, Value count, bool clamps = true) {
  return s.compute({.op = op, .type = Type::B32, .saturate = clamps}, 32, {low, high, count});
}

void scaledAdd(Statement& s) {
  const bool isHigh = s.take("HI"), extendsSign = s.take("SX32");
  const Token d = s.token();
  const std::vector<Token> carries = takeCarriesOut(s);
  Term a = s.term();
  const Term b = s.term();
  const Value upper = isHigh && !extendsSign ? s.integer() : immediate(0);
  const int64_t count = s.number();
  if (!isHigh)
    a.value = s.binary(Op::Shl, a.value, immediate(count));
  else if (isZero(upper))
    a.value = s.binary(Op::Shr, a.value, immediate(32 - count), extendsSign);
  else
    a.value = funnel(s, Op::FunnelLeft, a.value, upper, immediate(count));
  s.write(d, addWithCarries(s, {a, b}, carries));
}

void shift(Statement& s) {
  const bool isLeft = s.require<bool>({{"L", true}, {"R", false}});
  const bool isHigh = s.take("HI"), wraps = s.take("W");
  const Type type = s.require<Type>(
      {{"U32", Type::U32}, {"S32", Type::S32}, {"U64", Type::U64}, {"S64", Type::S64}});
  const Token d = s.token();
  const Value low = s.integer(), given = s.integer(), high = s.integer();
  const Value count = wraps ? s.binary(Op::And, given, immediate(bitsOf(type) - 1)) : given;
  const Op op = isLeft ? Op::Shl : Op::Shr;
  if (bitsOf(type) == 64 && (given.kind != Value::Kind::Immediate || given.value >= 32))
    return s.write(d, s.part(s.binary(op, s.pack(low, high), count, isSigned(type)), 32, isHigh));
  if (isLeft != isHigh)
    return s.write(d, s.binary(op, isLeft ? low : high, count, !isLeft && isSigned(type)));
  s.write(d, funnel(s, isLeft ? Op::FunnelLeft : Op::FunnelRight, low, high, given, !wraps));
}

/// The truth table that is left when input `which` is fixed.
uint8_t cofactor(uint8_t table, unsigned which, bool value) {
  constexpr std::array<uint8_t, 3> whereSet{0xf0, 0xcc, 0xaa};
  const unsigned distance = 4 >> which;
  const unsigned half = value ? (table & whereSet[which]) >> distance : table & ~whereSet[which];
  return half | half << distance;
}

/// A truth table as two-input ops, where it has such a form.
Value logic(Statement& s, uint8_t table, const Values& inputs) {
  const unsigned bits = inputs[0].bits;
  for (unsigned which = 0; which < 3; ++which)
    if (isZero(inputs[which]) || inputs[which] == immediate(~0ULL, bits))
      table = cofactor(table, which, !isZero(inputs[which]));
  if (table == 0 || table == 0xff) return immediate(table == 0 ? 0 : ~0ULL, bits);
  for (unsigned which = 0; which < 3; ++which) {
    const uint8_t clear = cofactor(table, which, false), set = cofactor(table, which, true);
    const auto join = [&](Op op, bool inverts, uint8_t rest) {
      const Value input = inverts ? s.invert(inputs[which]) : inputs[which];
      return s.binary(op, input, logic(s, rest, inputs));
    };
    if (clear == 0 || set == 0) return join(Op::And, set == 0, clear | set);
    if (clear == 0xff || set == 0xff) return join(Op::Or, clear == 0xff, clear & set);
    if ((clear ^ set) == 0xff) return join(Op::Xor, false, clear);
  }
  if (bits != 1) return s.compute({.op = Op::Logic3, .type = Type::B32, .mode = table}, 32, inputs);
  const Value whereSet = logic(s, cofactor(table, 0, true), inputs);
  return s.select(inputs[0], whereSet, logic(s, cofactor(table, 0, false), inputs));
}

void logic3(Statement& s) {
  s.allow({"LUT"});
  const Op combination = s.take("PAND") ? Op::And : Op::Or;
  const Token p = s.optionalPredicate(), d = s.token();
  const Values inputs{s.integer(), s.integer(), s.integer()};
  const Value result = logic(s, s.number(), inputs);
  const Value other = s.atPredicate() ? s.predicate() : immediate(0, 1);
  s.write(d, result);
  if (!isDiscarded(p))
    s.write(p, s.binary(combination, s.compare(Comparison::Ne, result, immediate(0)), other));
}

void predicateLogic3(Statement& s) {
  s.allow({"LUT"});
  const auto input = [&] {
    if (s.atPredicate()) return s.predicate();
    const Token token = s.token();
    if (token.suffix != "SIGN") Statement::unknownForm();
    return s.compare(Comparison::Lt, s.read(token), immediate(0), true);
  };
  const std::array targets{s.token(), s.token()};
  const Values inputs{input(), input(), input()};
  for (const Token& target : targets) s.write(target, logic(s, s.number(), inputs));
}

void setPredicate(Statement& s) {
  const Comparison comparison = takeComparison(s);
  if (comparison > Comparison::Ge) Statement::unknownForm();
  const bool isSigned = takeSign(s);
  const Op combination = takeCombination(s);
  const Token p = s.token(), q = s.token();
  const Value a = s.integer(), b = s.integer(), other = s.predicate();
  Value holds = s.compare(comparison, a, b, isSigned);
  if (s.take("EX")) { // These are upper words. If they are equal, the lower ones decide.
    const Value lower = s.predicate();
    holds = s.select(s.compare(Comparison::Eq, a, b), lower, holds);
  }
  s.write(p, s.binary(combination, holds, other));
  if (!isDiscarded(q)) s.write(q, s.binary(combination, s.invert(holds), other));
}

/// IMNMX and its kin, which may add first or take a third value. A true predicate asks for the
/// least.
void extremum(Statement& s) {
  const std::optional<bool> pairSign = s.take<bool>({{"S16x2", true}, {"U16x2", false}});
  const bool isSigned = pairSign ? *pairSign : takeSign(s);
  const Op least = pairSign ? Op::PairMin : Op::Min, most = pairSign ? Op::PairMax : Op::Max;
  const Token d = s.token();
  Value result = s.integer();
  if (s.line.opcode() == "VIADDMNMX")
    result = s.binary(pairSign ? Op::PairAdd : Op::Add, result, s.integer());
  Values others;
  while (!s.atPredicate()) others.push_back(s.integer());
  const Value takesLeast = s.predicate();
  for (const Value other : others) {
    const Value smaller = s.binary(least, result, other, isSigned);
    result = s.select(takesLeast, smaller, s.binary(most, result, other, isSigned));
  }
  s.write(d, s.take("RELU") ? s.binary(most, result, immediate(0), true) : result);
}

void move(Statement& s) {
  const Token d = s.token();
  s.write(d, s.integer());
}

void choose(Statement& s) {
  const Token d = s.token();
  const Value a = s.integer(), b = s.integer();
  s.write(d, s.select(s.predicate(), a, b));
}

template <Op op, Type type>
void unary(Statement& s) {
  const Token d = s.token();
  s.write(d, s.compute({.op = op, .type = type}, 32, {s.integer()}));
}

void findLeadingOne(Statement& s) {
  const Token d = s.token();
  Value a = s.integer();
  if (takeSign(s)) a = s.binary(Op::Xor, a, s.binary(Op::Shr, a, immediate(31), true));
  const Value zeros = s.compute({.op = Op::LeadingZeros, .type = Type::B32}, 32, {a});
  s.write(d, s.take("SH")
                 ? s.select(s.compare(Comparison::Eq, a, immediate(0)), immediate(~0U), zeros)
                 : s.binary(Op::Sub, immediate(31), zeros));
}

Value bitCount(Statement& s, bool wraps) {
  const Value count = s.integer();
  return s.binary(wraps ? Op::And : Op::Min, count, immediate(wraps ? 31 : 32));
}

void bitMask(Statement& s) {
  const bool wraps = s.take("W");
  const Token d = s.token();
  const Value position = bitCount(s, wraps), width = bitCount(s, wraps);
  s.write(d, s.binary(Op::Shl, s.invert(s.binary(Op::Shl, immediate(~0U), width)), position));
}

void extendField(Statement& s) {
  const Token d = s.token();
  const Value a = s.integer(), width = bitCount(s, s.take("W"));
  if (!takeSign(s))
    return s.write(d, s.binary(Op::And, a, s.invert(s.binary(Op::Shl, immediate(~0U), width))));
  s.write(d, s.compute({.op = Op::BitExtract, .type = Type::S32}, 32, {a, immediate(0), width}));
}

/// A constant selector that only moves whole runs of bytes, as shifts and masks. ptxas uses such
/// permutations to build addresses, whose strides the JIT can then follow.
std::optional<Value> moveBytes(Statement& s, Value a, Value b, uint64_t selector) {
  constexpr uint64_t signBits = 0x8888;
  if ((selector & signBits) != 0) return std::nullopt;
  std::map<std::pair<bool, int>, uint32_t> runs; // By source and distance, the bits that it fills.
  for (int byte = 0; byte < 4; ++byte) {
    const auto from = static_cast<int>(selector >> 4 * byte & 7);
    if (!isZero(from < 4 ? a : b)) runs[{from >= 4, 8 * (byte - from % 4)}] |= 0xffU << 8 * byte;
  }
  if (runs.size() > 2) return std::nullopt;
  Value result = immediate(0);
  for (const auto& [run, mask] : runs) {
    const auto [isSecond, distance] = run;
    const Value moved =
        s.binary(distance < 0 ? Op::Shr : Op::Shl, isSecond ? b : a, immediate(std::abs(distance)));
    result = s.binary(Op::Or, result, s.binary(Op::And, moved, immediate(mask)));
  }
  return result;
}

Value takeSelector(Statement& s, Value given) {
  using namespace ir::permute;
  const auto table = s.take<uint64_t>({{"F4E", forward},
                                       {"B4E", backward},
                                       {"RC8", eachByte},
                                       {"ECL", clampLeft},
                                       {"ECR", clampRight},
                                       {"RC16", eachHalf}});
  if (!table) return given;
  const Value first = s.binary(Op::Shl, s.binary(Op::And, given, immediate(3)), immediate(4));
  return s.resize(s.binary(Op::Shr, immediate(*table, 64), first), 32);
}

void permute(Statement& s) {
  const Token d = s.token();
  const Value a = s.integer(), given = s.integer(), b = s.integer(),
              selector = takeSelector(s, given);
  const std::optional<Value> moved =
      selector.kind == Value::Kind::Immediate ? moveBytes(s, a, b, selector.value) : std::nullopt;
  s.write(d,
          moved ? *moved : s.compute({.op = Op::Permute, .type = Type::B32}, 32, {a, b, selector}));
}

void dotProduct(Statement& s) {
  using enum ir::DotMode;
  s.allow({"2A"});
  const auto mode =
      s.require<ir::DotMode>({{"4A", Bytes}, {"LO", HalvesByLowBytes}, {"HI", HalvesByHighBytes}});
  const auto sign = [&] {
    return s.require<Type>(
        {{"U8", Type::U32}, {"S8", Type::S32}, {"U16", Type::U32}, {"S16", Type::S32}});
  };
  const Token d = s.token();
  s.write(d, s.compute(
                 {.op = Op::DotProduct, .type = sign(), .sourceType = sign(), .mode = asMode(mode)},
                 32, {s.integer(), s.integer(), s.integer()}));
}

Value distance(Statement& s, Value a, Value b, bool isSigned) {
  const Value larger = s.binary(Op::Max, a, b, isSigned);
  return s.binary(Op::Sub, larger, s.binary(Op::Min, a, b, isSigned));
}

void absoluteDifference(Statement& s) {
  const Token d = s.token();
  const Value a = s.integer(), b = s.integer(), c = s.integer();
  s.write(d, s.binary(Op::Add, distance(s, a, b, takeSign(s)), c));
}

void byteDifferences(Statement& s) {
  const bool isSigned = !s.take("U8"), accumulates = s.take("ACC");
  const Token d = s.token();
  const Value a = s.integer(), b = s.integer();
  const Value c = s.integer();
  Value sum = accumulates ? c : immediate(0);
  for (unsigned byte = 0; byte < 4; ++byte) {
    const Value x = s.part(a, 8, byte), y = s.part(b, 8, byte);
    const Value apart = s.resize(distance(s, x, y, isSigned), 32);
    sum = s.binary(Op::Add, sum, s.binary(Op::Shl, apart, immediate(accumulates ? 0 : 8 * byte)));
  }
  s.write(d, sum);
}

/// Calls `visit` with each predicate of PR or UPR that the next operand, a mask, names, or all.
template <class Visit>
void forEachPredicate(Statement& s, const Token& file, Visit visit) {
  const int64_t mask = s.remaining() != 0 ? s.number() : 0xff;
  for (uint32_t index = 0; index < 7; ++index)
    if ((mask >> index & 1) != 0)
      visit(assembler::Register{file.name == "UPR" ? assembler::File::UniformPredicate
                                                   : assembler::File::Predicate,
                                index});
}

void predicatesToRegister(Statement& s) {
  const unsigned first = s.take<unsigned>({{"B1", 8}, {"B2", 16}, {"B3", 24}}).value_or(0);
  const Token d = s.token(), file = s.token();
  Value result = s.integer();
  forEachPredicate(s, file, [&](assembler::Register name) {
    const Value bit = immediate(1U << (first + name.index));
    const Value others = s.binary(Op::And, result, s.invert(bit));
    result = s.binary(Op::Or, others, s.select(s.read(name, 1), bit, immediate(0)));
  });
  s.write(d, result);
}

void registerToPredicates(Statement& s) {
  const Token file = s.token(), source = s.token();
  const unsigned first = source.suffix.empty() ? 0 : 8 * (source.suffix.back() - '0');
  if (first > 24) Statement::unknownForm();
  const Value a = s.read(source);
  forEachPredicate(s, file, [&](assembler::Register name) {
    const Value bit = s.binary(Op::And, a, immediate(1U << (first + name.index)));
    s.write(name, s.compare(Comparison::Ne, bit, immediate(0)));
  });
}

constexpr Handler handlers[] = {
    {"MOV", move, OpClass::Move},
    {"SEL", choose, OpClass::IntCompare},
    {"IADD3", add3, OpClass::IntAdd},
    {"VIADD", add2, OpClass::IntAdd},
    {"IMAD", multiplyAdd, OpClass::IntMultiply},
    {"LEA", scaledAdd, OpClass::IntAdd},
    {"SHF", shift, OpClass::Shift},
    {"LOP3", logic3, OpClass::Logic},
    {"PLOP3", predicateLogic3, OpClass::Logic},
    {"ISETP", setPredicate, OpClass::IntCompare},
    {"IMNMX", extremum, OpClass::IntCompare},
    {"VIMNMX", extremum, OpClass::IntCompare},
    {"VIMNMX3", extremum, OpClass::IntCompare},
    {"VIADDMNMX", extremum, OpClass::IntCompare},
    {"IABS", unary<Op::Abs, Type::S32>, OpClass::IntAdd},
    {"POPC", unary<Op::PopCount, Type::B32>, OpClass::BitCount},
    {"BREV", unary<Op::BitReverse, Type::B32>, OpClass::BitCount},
    {"FLO", findLeadingOne, OpClass::BitCount},
    {"BMSK", bitMask, OpClass::Shift},
    {"SGXT", extendField, OpClass::Shift},
    {"PRMT", permute, OpClass::Shift},
    {"IDP", dotProduct, OpClass::IntMultiply},
    {"VABSDIFF", absoluteDifference, OpClass::IntAdd},
    {"VABSDIFF4", byteDifferences, OpClass::IntAdd},
    {"P2R", predicatesToRegister, OpClass::Logic},
    {"UP2UR", predicatesToRegister, OpClass::Logic},
    {"R2P", registerToPredicates, OpClass::Logic},
    {"UR2UP", registerToPredicates, OpClass::Logic},
};

} // namespace

Op takeCombination(Statement& s) {
  return s.require<Op>({{"AND", Op::And}, {"OR", Op::Or}, {"XOR", Op::Xor}});
}

Comparison takeComparison(Statement& s) {
  using enum Comparison;
  return s.require<Comparison>({{"EQ", Eq},
                                {"NE", Ne},
                                {"LT", Lt},
                                {"LE", Le},
                                {"GT", Gt},
                                {"GE", Ge},
                                {"EQU", EqU},
                                {"NEU", NeU},
                                {"LTU", LtU},
                                {"LEU", LeU},
                                {"GTU", GtU},
                                {"GEU", GeU},
                                {"NUM", Ordered},
                                {"NAN", Unordered}});
}

std::span<const Handler> integerHandlers() { return handlers; }

} // namespace heddle::sass
