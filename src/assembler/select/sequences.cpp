#include "assembler/select/opcodes.h"

namespace heddle::assembler {

using ir::Op;
using ir::Rounding;
using enum arch::OpClass;

namespace {

// clang-format off
constexpr Stage divide[] = {
    {"MUFU.RCP", Transcendental, 32, "b"}, {"FCHK", Fp32, 1, "ab"}, {"FFMA", Fp32, 32, "b2"},
    {"FFMA", Fp32, 32, "13"}, {"FFMA", Fp32, 32, "a1"}, {"FFMA", Fp32, 32, "ab1"},
    {"FFMA.DIV", Fp32, 32, "1235"}};
constexpr Stage reciprocal[] = {
    {"MUFU.RCP", Transcendental, 32, "a"}, {"FCHK", Fp32, 1, "a"}, {"FFMA", Fp32, 32, "a2"},
    {"FADD", Fp32, 32, "1"}, {"FFMA.RCP", Fp32, 32, "134"}};
constexpr Stage squareRoot[] = {
    {"MUFU.RSQ", Transcendental, 32, "a"}, {"FCHK", Fp32, 1, "a"}, {"FMUL", Fp32, 32, "a2"},
    {"FMUL", Fp32, 32, "3"}, {"FFMA", Fp32, 32, "a2"}, {"FFMA.SQRT", Fp32, 32, "1234"}};
constexpr Stage quickDivide[] = {{"MUFU.RCP", Transcendental, 32, "b"}, {"FMUL.DIV", Fp32, 32, "1"}};
constexpr Stage scaledDivide[] = {
    {"FSETP", Fp32, 1, "b"}, {"FMUL", Fp32, 32, "b1"}, {"FMUL", Fp32, 32, "a2"},
    {"MUFU.RCP", Transcendental, 32, "2"}, {"FMUL.DIV", Fp32, 32, "12"}};
/// The special function unit flushes denormals, so they are scaled up before it and down after.
constexpr Stage scaled[] = {
    {"FSETP", Fp32, 1, "a"}, {"FMUL", Fp32, 32, "a1"}, {"MUFU", Transcendental, 32, "1"},
    {"FMUL.SCALE", Fp32, 32, "13"}};
constexpr Stage sine[] = {{"RRO", Fp32, 32, "a"}, {"MUFU.SIN", Transcendental, 32, "1"}};
constexpr Stage power[] = {{"RRO", Fp32, 32, "a"}, {"MUFU.EX2", Transcendental, 32, "1"}};
constexpr Stage cosine[] = {{"RRO", Fp32, 32, "a"}, {"MUFU.COS", Transcendental, 32, "1"}};

constexpr Stage divideDouble[] = {
    {"MUFU.RCP64H", Transcendental, 32, "b"}, {"DFMA", Fp64, 64, "b1"}, {"DFMA", Fp64, 64, "1"},
    {"DFMA", Fp64, 64, "13"}, {"DFMA", Fp64, 64, "b1"}, {"DFMA", Fp64, 64, "12"},
    {"DMUL", Fp64, 64, "a1"}, {"DFMA", Fp64, 64, "ab1"}, {"FCHK", Fp32, 1, "ab"},
    {"DFMA.DIV", Fp64, 64, "1234"}};
constexpr Stage reciprocalDouble[] = {
    {"MUFU.RCP64H", Transcendental, 32, "a"}, {"DFMA", Fp64, 64, "a1"}, {"DFMA", Fp64, 64, "1"},
    {"DFMA", Fp64, 64, "13"}, {"DFMA", Fp64, 64, "a1"}, {"FCHK", Fp32, 1, "a"},
    {"DFMA.RCP", Fp64, 64, "123"}};
constexpr Stage squareRootDouble[] = {
    {"MUFU.RSQ64H", Transcendental, 32, "a"}, {"DMUL", Fp64, 64, "1"}, {"DFMA", Fp64, 64, "a1"},
    {"DFMA", Fp64, 64, "1"}, {"DMUL", Fp64, 64, "24"}, {"DFMA", Fp64, 64, "125"},
    {"DMUL", Fp64, 64, "a1"}, {"DFMA", Fp64, 64, "a1"}, {"FCHK", Fp32, 1, "a"},
    {"DFMA.SQRT", Fp64, 64, "1234"}};
constexpr Stage reciprocalRootDouble[] = {
    {"MUFU.RSQ64H", Transcendental, 32, "a"}, {"DMUL", Fp64, 64, "1"}, {"DFMA", Fp64, 64, "a1"},
    {"DFMA", Fp64, 64, "1"}, {"DMUL", Fp64, 64, "24"}, {"DFMA.RSQ", Fp64, 64, "125"}};

constexpr Stage divideLong[] = {
    {"I2F.U64", Convert, 32, "b"}, {"MUFU.RCP", Transcendental, 32, "1"}, {"IADD", IntAdd, 32, "1"},
    {"F2I.U64", Convert, 64, "1"}, {"IMUL", IntMultiply, 64, "b1"}, {"IMAD.HI", IntMultiply, 64, "12"},
    {"IMUL", IntMultiply, 64, "b1"}, {"IMAD.HI", IntMultiply, 64, "12"},
    {"IMUL.HI", IntMultiply, 64, "a1"}, {"IMAD", IntMultiply, 64, "ab1"},
    {"ISETP", IntCompare, 1, "b1"}, {"IADD", IntAdd, 64, "b12"}, {"IADD", IntAdd, 64, "24"},
    {"ISETP", IntCompare, 1, "b2"}, {"SEL.DIV", IntCompare, 64, "123"}};

// Tesla's multiplier is too narrow for Newton's method on integers, so a subroutine estimates the
// quotient in floats, twice. Its division of doubles scales and rounds with integer instructions.
// These routines are as long as Wong et al. (ISPASS 2010) timed them.
constexpr Stage copyDivisor[] = {{"MOV", Move, 32, "b"}, {"FSETP", Fp32, 1, "1"}};
constexpr Stage magnitudes[] = {
    {"IABS", IntAdd, 32, "a"}, {"IABS", IntAdd, 32, "b"}, {"MOV", Move, 32, "2"},
    {"MOV", Move, 32, "2"}};
constexpr Stage arguments[] = {{"MOV", Move, 32, "a"}, {"MOV", Move, 32, "b"}};
constexpr Stage firstQuotient[] = {
    {"CAL", Branch, 32, "12"}, {"I2F", Convert, 32, "1"}, {"I2F", Convert, 32, "2"},
    {"MUFU.RCP", Transcendental, 32, "2"}, {"IADD", IntAdd, 32, "1"}, {"FMUL.RZ", Fp32, 32, "13"},
    {"F2I", Convert, 32, "1"}};
constexpr Stage residue[] = {
    {"IMUL24", IntMultiply, 32, "b1"}, {"IMAD24", IntMultiply, 32, "b12"}, {"SHL", Shift, 32, "1"},
    {"IMAD24", IntMultiply, 32, "b14"}, {"ISUB", IntAdd, 32, "a1"}};
constexpr Stage secondQuotient[] = {
    {"I2F", Convert, 32, "1"}, {"FMUL.RZ", Fp32, 32, "19"}, {"F2I", Convert, 32, "1"},
    {"IADD", IntAdd, 32, "19"}};
constexpr Stage lastQuotient[] = {
    {"ISET", IntCompare, 32, "b1"}, {"ISUB", IntAdd, 32, "17"}, {"ISET", IntCompare, 32, "b"},
    {"LOP.OR", Logic, 32, "12"}, {"RET", Branch, 32, "1"}};
constexpr Stage applySign[] = {
    {"LOP.XOR", Logic, 32, "ab"}, {"SHR", Shift, 32, "1"}, {"LOP.XOR", Logic, 32, "13"},
    {"ISUB", IntAdd, 32, "12"}};
constexpr Stage checkExponent[] = {
    {"SHR", Shift, 32, "1"}, {"LOP.AND", Logic, 32, "1"}, {"IADD", IntAdd, 32, "1"},
    {"ISETP", IntCompare, 1, "1"}, {"BRA", Branch, 32, "1"}};
constexpr Stage setExponent[] = {{"LOP.AND", Logic, 32, "1"}, {"LOP.OR", Logic, 32, "1"}};
constexpr Stage call[] = {{"CAL", Branch, 32, "12"}};
constexpr Stage doubleQuotient[] = {
    {"F2F.F32.F64", Convert64, 32, "1"}, {"MUFU.RCP", Transcendental, 32, "1"},
    {"F2F.F64.F32", Convert64, 64, "1"}, {"DFMA", Fp64, 64, "b1"}, {"DFMA", Fp64, 64, "1"},
    {"DFMA", Fp64, 64, "13"}, {"DFMA", Fp64, 64, "b1"}, {"DFMA", Fp64, 64, "12"},
    {"DMUL", Fp64, 64, "a1"}, {"DFMA", Fp64, 64, "ab1"}, {"DFMA", Fp64, 64, "123"},
    {"DFMA", Fp64, 64, "ab1"}, {"DFMA.RZ", Fp64, 64, "125"}, {"DFMA", Fp64, 64, "ab1"},
    {"DSETP", Fp64, 1, "1"}, {"IADD.X", IntAdd, 64, "13"}};
constexpr Stage leave[] = {{"RET.DIV", Branch, 64, "1"}};
/// Its counter ticks every other clock.
constexpr Stage doubledCounter[] = {{"CS2R", Move, 32, ""}, {"SHL.CLOCK", Shift, 32, "1"}};
// clang-format on

using Sequence = std::vector<Stage>;

void append(Sequence& sequence, std::initializer_list<std::span<const Stage>> parts) {
  for (const std::span<const Stage> part : parts)
    sequence.insert(sequence.end(), part.begin(), part.end());
}

/// Empty if Tesla does as the later chips do.
Sequence teslaSequence(const ir::Operation& operation) {
  Sequence stages;
  if ((operation.op == Op::Div || operation.op == Op::Rem) && bitsOf(operation.type) <= 32) {
    const bool hasSign = isSigned(operation.type);
    append(stages, {hasSign ? std::span<const Stage>(magnitudes) : arguments, firstQuotient,
                    residue, secondQuotient, residue, lastQuotient});
    if (operation.op == Op::Rem) append(stages, {residue});
    if (hasSign) append(stages, {applySign});
  } else if (operation.op == Op::FDiv && operation.type == ir::Type::F64) {
    append(stages, {arguments, call, checkExponent, checkExponent, setExponent, doubleQuotient,
                    checkExponent, setExponent, setExponent, leave});
  } else if (operation.op == Op::FDiv && operation.rounding == Rounding::Full) {
    append(stages, {copyDivisor, std::span(scaledDivide).subspan(1)});
  } else if (operation.op == Op::Clock) {
    append(stages, {doubledCounter});
  }
  return stages;
}

std::span<const Stage> doubleSequence(const ir::Operation& operation) {
  const bool isRough = operation.rounding == Rounding::Approximate && operation.flush;
  switch (operation.op) {
  case Op::FDiv: return divideDouble;
  case Op::Sqrt: return squareRootDouble;
  case Op::Rcp: return isRough ? std::span<const Stage>() : reciprocalDouble;
  case Op::Rsqrt: return isRough ? std::span<const Stage>() : reciprocalRootDouble;
  default: return {};
  }
}

std::span<const Stage> singleSequence(const ir::Operation& operation, const arch::Chip& chip) {
  const bool keepsDenormals = chip.isa.denormals && !operation.flush;
  const bool isExact =
      operation.rounding != Rounding::Approximate && operation.rounding != Rounding::Full;
  switch (operation.op) {
  case Op::Sin: return sine;
  case Op::Cos: return cosine;
  case Op::FDiv:
    if (isExact) return divide;
    if (keepsDenormals || operation.rounding == Rounding::Full) return scaledDivide;
    return quickDivide;
  case Op::Rcp:
    if (isExact) return reciprocal;
    break;
  case Op::Sqrt:
    if (isExact) return squareRoot;
    break;
  case Op::Exp2:
    if (!keepsDenormals && chip.family != arch::Family::Volta) return power;
    break;
  case Op::Rsqrt:
  case Op::Log2: break;
  default: return {};
  }
  return keepsDenormals ? scaled : std::span<const Stage>();
}

std::span<const Stage> usualSequence(const ir::Operation& operation, const arch::Chip& chip) {
  if (operation.op == Op::Div || operation.op == Op::Rem) return divideLong;
  if (operation.type == ir::Type::F64) return doubleSequence(operation);
  if (operation.type == ir::Type::F32) return singleSequence(operation, chip);
  return {};
}

} // namespace

std::vector<Stage> sequenceOf(const ir::Operation& operation, const arch::Chip& chip) {
  Sequence stages = chip.family == arch::Family::Tesla ? teslaSequence(operation) : Sequence();
  if (stages.empty()) append(stages, {usualSequence(operation, chip)});
  return stages;
}

} // namespace heddle::assembler
