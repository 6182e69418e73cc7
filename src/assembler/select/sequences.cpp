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
// clang-format on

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

} // namespace

std::span<const Stage> sequenceOf(const ir::Operation& operation, const arch::Chip& chip) {
  if (operation.op == Op::Div || operation.op == Op::Rem) return divideLong;
  if (operation.type == ir::Type::F64) return doubleSequence(operation);
  if (operation.type == ir::Type::F32) return singleSequence(operation, chip);
  return {};
}

} // namespace heddle::assembler
