// Floating-point instructions and conversions. Each names its rounding, so none is fused later.
#include "ir/arithmetic.h"
#include "sass/statement.h"

#include <bit>
#include <numbers>
#include <utility>

namespace heddle::sass {
namespace {

using arch::OpClass;
using ir::Comparison;
using ir::Op;
using ir::Operation;
using ir::Rounding;
using ir::Type;

bool isPair(Type type) { return type == Type::F16x2 || type == Type::BF16x2; }
Type halfOf(Type pair) { return pair == Type::F16x2 ? Type::F16 : Type::BF16; }
Value single(float value) { return immediate(std::bit_cast<uint32_t>(value)); }

Value apply(Statement& s, const Operation& operation, Values sources) {
  return s.compute(operation, bitsOf(operation.type), std::move(sources));
}

Value convert(Statement& s, Value a, Type to, Type from) {
  return apply(
      s, {.op = Op::Convert, .type = to, .sourceType = from, .rounding = Rounding::Nearest}, {a});
}

/// The part of a register that a suffix such as .H1, .B2 or .H0_H0 selects.
Value selectPart(Statement& s, Value word, std::string_view suffix, Type type) {
  const auto digit = [&](size_t at) -> unsigned { return suffix[at] - '0'; };
  if (isPair(type) && suffix.size() == 5 && suffix[2] == '_') {
    const Value high = s.part(word, 16, digit(1));
    return s.pack(s.part(word, 16, digit(4)), high);
  }
  if (isPair(type) && suffix == "F32") {
    const Value half = convert(s, word, halfOf(type), Type::F32);
    return s.pack(half, half);
  }
  if (suffix.empty()) return s.resize(word, bitsOf(type));
  if (suffix.size() != 2 || bitsOf(type) > 16) Statement::unknownForm();
  return s.part(word, bitsOf(type), digit(1) * (suffix[0] == 'H' ? 16 : 8) / bitsOf(type));
}

/// The next operand, as a number of any type.
Value operand(Statement& s, Type type, bool keepsSign = false) {
  const unsigned bits = bitsOf(type);
  const Token token = s.token();
  if (isFloat(type) && !token.asRegister() && !token.name.starts_with("c[")) {
    if (isPair(type)) s.word();
    return immediate(uint64_t{s.line.immediate} << (bits == 64 ? 32 : 0), bits);
  }
  Value value = selectPart(s, s.read(token, std::max(bits, 32U)), token.suffix, type);
  if (token.inverted || (!isFloat(type) && (token.absolute || token.negated)))
    Statement::unknownForm();
  if (token.absolute && !keepsSign) value = apply(s, {.op = Op::FAbs, .type = type}, {value});
  return token.negated ? apply(s, {.op = Op::FNeg, .type = type}, {value}) : value;
}

/// By the opcode's first letter.
Type takeFloatType(Statement& s) {
  if (s.line.mnemonic[0] != 'H') return s.line.mnemonic[0] == 'D' ? Type::F64 : Type::F32;
  s.allow({"MMA"});
  return s.take("BF16_V2") ? Type::BF16x2 : Type::F16x2;
}

Operation takeArithmetic(Statement& s, Op op, Type type) {
  using enum Rounding;
  return {.op = op,
          .type = type,
          .rounding = s.take<Rounding>({{"RN", Nearest},
                                        {"RZ", Zero},
                                        {"RM", Down},
                                        {"RP", Up},
                                        {"TRUNC", Zero},
                                        {"FLOOR", Down},
                                        {"CEIL", Up}})
                          .value_or(Nearest),
          .flush = s.take("FTZ"),
          .saturate = s.take("SAT"),
          .relu = s.take("RELU")};
}

template <Op op>
void arithmetic(Statement& s) {
  Operation operation = takeArithmetic(s, op, takeFloatType(s));
  const Token d = s.token();
  const auto& words = s.line.operands;
  if (op == Op::Fma && words.size() == 5 && words[1] == "-RZ" && words[2] == "RZ" &&
      !operation.flush && !operation.saturate && !operation.relu) {
    // This is how the idle half-precision pipe loads any 32 bits.
    s.word(), s.word();
    return s.write(d, operand(s, operation.type));
  }
  Values sources{operand(s, operation.type), operand(s, operation.type)};
  if (op == Op::Fma) sources.push_back(operand(s, operation.type));
  if (s.take("OOB")) operation.mode = asMode(ir::FmaMode::OutOfBounds);
  if (isPair(operation.type) && s.take("F32")) {
    for (Value& source : sources)
      source = convert(s, s.part(source, 16, 0), Type::F32, halfOf(operation.type));
    operation.type = Type::F32;
  }
  if (const auto scale = s.take<float>(
          {{"D2", 0.5}, {"D4", 0.25}, {"D8", 0.125}, {"M2", 2}, {"M4", 4}, {"M8", 8}}))
    sources[0] = apply(s, {.op = Op::FMul, .type = Type::F32, .rounding = Rounding::Nearest},
                       {sources[0], single(*scale)});
  s.write(d, apply(s, operation, sources));
}

void extremum(Statement& s) {
  const Type type = takeFloatType(s);
  const bool flush = s.take("FTZ"), xorsSigns = s.take("XORSIGN"); // The op takes magnitudes then.
  const uint8_t mode = (s.take("NAN") ? asMode(ir::ExtremumMode::KeepsNan) : 0) |
                       (xorsSigns ? asMode(ir::ExtremumMode::XorSign) : 0);
  const Token d = s.token();
  const Values sources{operand(s, type, xorsSigns), operand(s, type, xorsSigns)};
  const auto pick = [&](Op op) {
    return apply(s, {.op = op, .type = type, .mode = mode, .flush = flush}, sources);
  };
  const Value takesLeast = s.predicate(), least = pick(Op::FMin);
  s.write(d, s.select(takesLeast, least, pick(Op::FMax)));
}

void choose(Statement& s) {
  const Token d = s.token();
  const Value a = operand(s, Type::F32), b = operand(s, Type::F32);
  s.write(d, s.select(s.predicate(), a, b));
}

Value compare(Statement& s, Comparison comparison, Type type, Values sources, bool flush = false) {
  return s.compute({.op = Op::FCompare, .type = type, .mode = asMode(comparison), .flush = flush},
                   1, std::move(sources));
}

/// The two outcomes of a comparison: for each half of a pair, or else it and its opposite.
Values outcomes(Statement& s, Type type) {
  const bool flush = s.take("FTZ");
  const Op combination = takeCombination(s);
  const Value a = operand(s, type), b = operand(s, type), other = s.predicate();
  Values results;
  if (const auto op = s.take<Op>({{"MIN", Op::FMin}, {"MAX", Op::FMax}})) {
    // Whether `a` is the extremum, and whether both are NaNs.
    const Value best = apply(s, {.op = *op, .type = type}, {a, b});
    results = {s.compare(Comparison::Eq, best, a),
               compare(s, Comparison::Unordered, type, {best, best})};
  } else if (const Comparison comparison = takeComparison(s); isPair(type)) {
    for (const unsigned half : {0, 1})
      results.push_back(
          compare(s, comparison, halfOf(type), {s.part(a, 16, half), s.part(b, 16, half)}, flush));
    if (s.take("H_AND")) {
      const Value both = s.binary(Op::And, results[0], results[1]);
      results = {both, s.invert(both)};
    }
  } else {
    const Value holds = compare(s, comparison, type, {a, b}, flush);
    results = {holds, s.invert(holds)};
  }
  for (Value& result : results) result = s.binary(combination, result, other);
  return results;
}

void setPredicates(Statement& s) {
  const Token p = s.token(), q = s.token();
  const Values results = outcomes(s, takeFloatType(s));
  s.write(p, results[0]);
  s.write(q, results[1]);
}

void setRegister(Statement& s) {
  const Type type = takeFloatType(s);
  const Token d = s.token();
  const Values results = outcomes(s, type);
  const unsigned bits = isPair(type) ? 16 : 32;
  const uint32_t one = type == Type::F16x2 ? 0x3c00 : type == Type::BF16x2 ? 0x3f80 : 0x3f800000;
  const Value yes = immediate(s.take("BF") ? one : ~0U, bits), no = immediate(0, bits);
  const Value low = s.select(results[0], yes, no);
  s.write(d, isPair(type) ? s.pack(low, s.select(results[1], yes, no)) : low);
}

/// Whether a division must take its slow path, as an operand or the quotient is near a limit.
void checkDivision(Statement& s) {
  const auto exponent = [&] {
    return s.binary(Op::And, s.binary(Op::Shr, operand(s, Type::F32), immediate(23)),
                    immediate(0xff));
  };
  const auto isOutside = [&](Value value, int least, int most) {
    return s.compare(Comparison::Gt, s.binary(Op::Sub, value, immediate(least)),
                     immediate(most - least));
  };
  const Token p = s.token();
  const Value a = exponent(), b = exponent();
  const Values causes{isOutside(a, 25, 254), isOutside(b, 2, 251),
                      isOutside(s.binary(Op::Sub, a, b), -124, 126)};
  s.write(p, s.binary(Op::Or, s.binary(Op::Or, causes[0], causes[1]), causes[2]));
}

/// The sine or cosine of `turns`, as the sine of an angle within a quarter turn of zero, where
/// changing its unit adds no error that matters. At the ends of that range it is exact.
Value sineOfTurns(Statement& s, Value turns, bool isCosine) {
  const auto with = [&](Op op, Values sources) {
    return apply(s,
                 {.op = op,
                  .type = Type::F32,
                  .sourceType = Type::F32,
                  .rounding = Rounding::Nearest,
                  .integral = op == Op::Convert},
                 std::move(sources));
  };
  const Value whole = with(Op::FAdd, {with(Op::Convert, {turns}), single(0)}); // Keeps -0's sign.
  Value part = with(Op::FSub, {turns, whole});
  if (isCosine)
    part = with(Op::FSub, {single(0.25), with(Op::FAbs, {part})});
  else
    part = with(Op::FMax, {with(Op::FMin, {part, with(Op::FSub, {single(0.5), part})}),
                           with(Op::FSub, {single(-0.5), part})});
  const Value sine =
      apply(s, {.op = Op::Sin, .type = Type::F32, .rounding = Rounding::Approximate, .flush = true},
            {with(Op::FMul, {part, single(2 * std::numbers::pi_v<float>)})});
  const Value isPeak =
      compare(s, Comparison::Eq, Type::F32, {with(Op::FAbs, {part}), single(0.25)});
  return s.select(isPeak, with(Op::FMul, {part, single(4)}), sine);
}

/// Division and square root refine these estimates, and are exact only if they start close enough.
Value estimate(Statement& s, Op op, Value a) {
  if (op == Op::Sin || op == Op::Cos) return sineOfTurns(s, a, op == Op::Cos);
  Operation operation{
      .op = op, .type = Type::F32, .rounding = Rounding::Approximate, .flush = op != Op::Tanh};
  if (op == Op::Rcp) operation.rounding = Rounding::Nearest;
  return apply(s, operation, {a});
}

void specialFunction(Statement& s) {
  const Token d = s.token();
  if (const auto op = s.take<Op>({{"RCP64H", Op::Rcp}, {"RSQ64H", Op::Rsqrt}})) {
    const Value whole = s.pack(immediate(0), operand(s, Type::F32));
    const Value result =
        apply(s, {.op = *op, .type = Type::F64, .rounding = Rounding::Approximate, .flush = true},
              {whole});
    return s.write(d, s.part(result, 32, 1));
  }
  const Op op = s.require<Op>({{"RCP", Op::Rcp},
                               {"RSQ", Op::Rsqrt},
                               {"SQRT", Op::Sqrt},
                               {"EX2", Op::Exp2},
                               {"LG2", Op::Log2},
                               {"SIN", Op::Sin},
                               {"COS", Op::Cos},
                               {"TANH", Op::Tanh}});
  const Type type = s.take<Type>({{"F16", Type::F16}, {"BF16", Type::BF16}}).value_or(Type::F32);
  if (type == Type::F32) return s.write(d, estimate(s, op, operand(s, type)));
  const Value wide = convert(s, operand(s, type), Type::F32, type);
  s.write(d, convert(s, estimate(s, op, wide), type, Type::F32));
}

std::optional<Type> takeFloat(Statement& s) {
  using enum Type;
  return s.take<Type>({{"F16", F16},
                       {"BF16", BF16},
                       {"TF32", TF32},
                       {"F32", F32},
                       {"F64", F64},
                       {"E4M3", E4M3},
                       {"E5M2", E5M2}});
}

Type takeInteger(Statement& s) {
  using enum Type;
  return s
      .take<Type>({{"U8", U8},
                   {"S8", S8},
                   {"U16", U16},
                   {"S16", S16},
                   {"U32", U32},
                   {"S32", S32},
                   {"U64", U64},
                   {"S64", S64}})
      .value_or(S32);
}

void conversion(Statement& s) {
  s.allow({"NTZ"});
  const std::string_view opcode = s.line.opcode();
  const auto typeFor = [&](char letter) {
    return letter == 'I' ? takeInteger(s) : takeFloat(s).value_or(Type::F32);
  };
  Operation operation = takeArithmetic(s, Op::Convert, typeFor(opcode[2]));
  operation.sourceType = opcode == "FRND" ? operation.type : typeFor(opcode[0]);
  operation.integral = opcode == "FRND" || opcode == "F2I";
  if (bitsOf(operation.type) == 64 || bitsOf(operation.sourceType) == 64)
    s.instruction.opClass = OpClass::Convert64;
  const Token d = s.token();
  const Value result = apply(s, operation, {operand(s, operation.sourceType)});
  s.write(d, s.resize(result, std::max(32U, bitsOf(operation.type)), isSigned(operation.type)));
}

/// F2FP converts one or two values, and packs them from the low end.
void packedConversion(Statement& s) {
  Operation operation = takeArithmetic(s, Op::Convert, takeFloat(s).value_or(Type::F16));
  const Type from = operation.sourceType = takeFloat(s).value_or(Type::F32);
  if (s.take("SATFINITE")) operation.mode = asMode(ir::Overflow::LargestFinite);
  const Token d = s.token();
  if (s.take("PACK_B")) return s.write(d, apply(s, operation, {operand(s, from)}));
  if (s.take("MERGE_C")) {
    const Value low = apply(s, operation, {operand(s, from)});
    return s.write(d, s.pack(low, operand(s, Type::U16)));
  }
  const bool merges = s.take("PACK_AB_MERGE_C") || s.take("UNPACK_B_MERGE_C");
  Values sources;
  if (from == Type::F32) {
    s.allow({"PACK_AB"});
    sources = {operand(s, from), operand(s, from)};
  } else {
    s.allow({"UNPACK_B"});
    const Value both = operand(s, ir::integerType(2 * bitsOf(from)));
    sources = {s.part(both, bitsOf(from), 1), s.part(both, bitsOf(from), 0)};
  }
  const Value high = apply(s, operation, {sources[0]});
  const Value pair = s.pack(apply(s, operation, {sources[1]}), high);
  s.write(d, merges ? s.pack(pair, operand(s, Type::U16)) : pair);
}

/// I2IP and F2IP clamp two values to a few bits each, and shift them into a third from the right.
void packIntegers(Statement& s) {
  using Field = std::pair<unsigned, bool>;
  const auto [bits, isSigned] = s.require<Field>({{"U2", {2, false}},
                                                  {"S2", {2, true}},
                                                  {"U4", {4, false}},
                                                  {"S4", {4, true}},
                                                  {"U8", {8, false}},
                                                  {"S8", {8, true}},
                                                  {"U16", {16, false}},
                                                  {"S16", {16, true}}});
  s.allow({"S32", "SAT", "NTZ"});
  Operation toWhole = takeArithmetic(s, Op::Convert, Type::S32);
  toWhole.sourceType = Type::F32;
  toWhole.integral = true;
  const bool isReal = s.take("F32");
  const uint32_t mask = (1U << bits) - 1, most = isSigned ? mask / 2 : mask;
  const uint32_t least = isSigned && !std::exchange(toWhole.relu, false) ? ~most : 0;
  const auto field = [&] {
    const Value whole = isReal ? apply(s, toWhole, {operand(s, Type::F32)}) : s.integer();
    const Value bounded = s.binary(Op::Min, whole, immediate(most), true);
    return s.binary(Op::And, s.binary(Op::Max, bounded, immediate(least), true), immediate(mask));
  };
  const Token d = s.token();
  const Value high = s.binary(Op::Shl, field(), immediate(bits));
  const Value pair = s.binary(Op::Or, high, field());
  s.write(d, s.binary(Op::Or, pair, s.binary(Op::Shl, s.read(s.token()), immediate(2ULL * bits))));
}

constexpr Handler handlers[] = {
    {"FADD", arithmetic<Op::FAdd>, OpClass::Fp32},
    {"FMUL", arithmetic<Op::FMul>, OpClass::Fp32},
    {"FFMA", arithmetic<Op::Fma>, OpClass::Fp32},
    {"DADD", arithmetic<Op::FAdd>, OpClass::Fp64},
    {"DMUL", arithmetic<Op::FMul>, OpClass::Fp64},
    {"DFMA", arithmetic<Op::Fma>, OpClass::Fp64},
    {"HADD2", arithmetic<Op::FAdd>, OpClass::Fp16},
    {"HMUL2", arithmetic<Op::FMul>, OpClass::Fp16},
    {"HFMA2", arithmetic<Op::Fma>, OpClass::Fp16},
    {"FMNMX", extremum, OpClass::IntCompare},
    {"HMNMX2", extremum, OpClass::IntCompare},
    {"FSEL", choose, OpClass::IntCompare},
    {"FSETP", setPredicates, OpClass::IntCompare},
    {"DSETP", setPredicates, OpClass::Fp64},
    {"HSETP2", setPredicates, OpClass::Fp16},
    {"FSET", setRegister, OpClass::IntCompare},
    {"HSET2", setRegister, OpClass::Fp16},
    {"FCHK", checkDivision, OpClass::Transcendental},
    {"MUFU", specialFunction, OpClass::Transcendental},
    {"F2F", conversion, OpClass::Convert},
    {"F2I", conversion, OpClass::Convert},
    {"I2F", conversion, OpClass::Convert},
    {"FRND", conversion, OpClass::Convert},
    {"I2I", conversion, OpClass::IntCompare},
    {"I2FP", conversion, OpClass::IntCompare},
    {"I2IP", packIntegers, OpClass::IntCompare},
    {"F2IP", packIntegers, OpClass::IntCompare},
    {"F2FP", packedConversion, OpClass::IntCompare},
};

} // namespace

std::span<const Handler> floatHandlers() { return handlers; }

} // namespace heddle::sass
