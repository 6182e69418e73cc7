#include "assembler/select/opcodes.h"

#include "ir/matrix.h"
#include "support/bits.h"
#include "support/text.h"

#include <algorithm>
#include <array>

namespace heddle::assembler {

using arch::OpClass;
using ir::Op;
using ir::Space;
using ir::Type;

namespace {

template <class Enum>
std::string pick(Enum choice, std::initializer_list<const char*> names) {
  return names.begin()[static_cast<size_t>(choice)];
}

std::string typeSuffix(Type type) { return "." + toUpper(info(type).name); }

std::string comparisonSuffix(const ir::Operation& operation) {
  return pick(operation.mode, {".EQ", ".NE", ".LT", ".LE", ".GT", ".GE", ".EQU", ".NEU", ".LTU",
                               ".LEU", ".GTU", ".GEU", ".NUM", ".NAN"});
}

std::string floatSuffixes(const ir::Operation& operation) {
  return pick(operation.rounding, {"", "", ".RZ", ".RM", ".RP", ".RNA", "", ""}) +
         (operation.flush ? ".FTZ" : "") + (operation.saturate ? ".SAT" : "") +
         (operation.relu ? ".RELU" : "");
}

/// For an op that is named here only by its family.
std::string plainName(const ir::Operation& operation) { return toUpper(info(operation.op).name); }

Form integerOpcode(const ir::Operation& operation, const arch::Chip& chip) {
  const std::string sign =
      isSigned(operation.type) ? "" : ".U" + std::to_string(bitsOf(operation.type));
  const std::string logic = operation.type == Type::Pred ? "PLOP" : "LOP";
  // Instructions in the shifts and masks that stand in for one that the chip lacks.
  const auto unless = [](bool isNative, uint8_t issues) -> uint8_t {
    return isNative ? 1 : issues;
  };
  const bool counts = chip.timing(OpClass::BitCount).throughput != 0;
  switch (operation.op) {
  case Op::Add:
  case Op::Sub: return {operation.op == Op::Add ? "IADD" : "ISUB", OpClass::IntAdd};
  case Op::AddCarry: return {"IADD.X", OpClass::IntAdd};
  case Op::SubBorrow: return {"ISUB.X", OpClass::IntAdd};
  case Op::Mul:
    return {pick(chip.isa.multiplierBits / 8 - 2, {"XMUL", "IMUL24", "IMUL"}),
            OpClass::IntMultiply};
  case Op::MulHigh: return {"IMUL.HI" + sign, OpClass::IntMultiply};
  case Op::MadWide:
    return {isSigned(operation.sourceType) ? "IMAD.WIDE" : "IMAD.WIDE.U32", OpClass::IntMultiply};
  case Op::DotProduct: return {"IDP", OpClass::IntMultiply};
  case Op::Min:
  case Op::Max: return {"I" + plainName(operation) + sign, OpClass::IntCompare};
  case Op::Compare: return {"ISETP" + comparisonSuffix(operation) + sign, OpClass::IntCompare};
  case Op::And:
  case Op::Or:
  case Op::Xor: return {logic + "." + plainName(operation), OpClass::Logic};
  case Op::Logic3: return {"LOP3", OpClass::Logic, unless(chip.isa.threeInputLogic, 3)};
  case Op::Shl: return {"SHL", OpClass::Shift};
  case Op::Shr: return {"SHR" + sign, OpClass::Shift};
  case Op::FunnelLeft:
  case Op::FunnelRight: return {plainName(operation), OpClass::Shift};
  case Op::BitExtract:
  case Op::BitInsert: return {plainName(operation), OpClass::Shift, unless(chip.isa.bitField, 3)};
  case Op::Resize: return {"I2I" + typeSuffix(operation.sourceType), OpClass::Shift};
  case Op::Pack:
  case Op::Unpack:
  case Op::Permute: return {"PRMT", OpClass::Shift};
  case Op::PopCount:
  case Op::LeadingZeros:
  case Op::BitReverse:
    return {plainName(operation), counts ? OpClass::BitCount : OpClass::Logic, unless(counts, 12)};
  default: return {"I" + plainName(operation), OpClass::IntAdd};
  }
}

Form floatOpcode(const ir::Operation& operation, const arch::Chip& chip) {
  const bool isDouble = operation.type == Type::F64;
  const bool isHalf = !isDouble && operation.type != Type::F32;
  std::string name;
  switch (operation.op) {
  case Op::Rcp:
  case Op::Sqrt: return {"MUFU." + plainName(operation), OpClass::Transcendental};
  case Op::Fma: name = "FMA"; break;
  case Op::FCompare: name = "SETP" + comparisonSuffix(operation); break;
  default: name = plainName(operation).substr(1); break;
  }
  name += floatSuffixes(operation);
  if (isDouble) return {"D" + name, OpClass::Fp64};
  if (!isHalf) return {"F" + name, OpClass::Fp32};
  const bool hasHalves = chip.timing(OpClass::Fp16).throughput != 0;
  return {"H" + name + typeSuffix(operation.type), hasHalves ? OpClass::Fp16 : OpClass::Fp32};
}

Form convertOpcode(const ir::Operation& operation, const arch::Chip& chip) {
  const auto letter = [](Type type) { return std::string(isFloat(type) ? "F" : "I"); };
  const bool isWide = bitsOf(operation.type) == 64 || bitsOf(operation.sourceType) == 64;
  const bool hasUnit = chip.timing(OpClass::Convert64).throughput != 0;
  return {letter(operation.sourceType) + "2" + letter(operation.type) + typeSuffix(operation.type) +
              typeSuffix(operation.sourceType) + floatSuffixes(operation),
          isWide && hasUnit ? OpClass::Convert64 : OpClass::Convert};
}

OpClass classOf(Space space) {
  switch (space) {
  case Space::Shared: return OpClass::Shared;
  case Space::Local: return OpClass::Local;
  case Space::Const:
  case Space::Param: return OpClass::Constant;
  default: return OpClass::Global;
  }
}

Form memoryOpcode(const ir::Instruction& access) {
  if (access.op == Op::Fence)
    return {"MEMBAR" + pick(access.scope, {".GPU", ".CTA", ".CLUSTER", ".SYS"}), OpClass::Barrier};
  const std::string space = pick(access.space, {"", "G", "S", "L", "C", "C", "S"});
  if (access.op == Op::Atomic) {
    return {(access.results.empty() ? "RED" : "ATOM") + space +
                pick(access.mode, {".ADD", ".MIN", ".MAX", ".AND", ".OR", ".XOR", ".INC", ".DEC",
                                   ".EXCH", ".CAS"}) +
                typeSuffix(access.type),
            access.space == Space::Shared ? OpClass::Shared : OpClass::Atomic};
  }
  const bool loads = access.op == Op::Load;
  const size_t bits =
      bitsOf(access.type) * (loads ? access.results.size() : access.sources.size() - 1);
  return {(loads ? "LD" : "ST") + space + (bits == 32 ? "" : "." + std::to_string(bits)) +
              (access.order == ir::Order::Weak ? "" : ".STRONG") +
              (access.cache == ir::CacheHint::ReadOnly ? ".CONSTANT" : ""),
          classOf(access.space)};
}

Form matrixOpcode(const ir::Instruction& instruction) {
  const std::string name = plainName(instruction);
  switch (instruction.op) {
  case Op::MatrixMultiply: {
    constexpr unsigned nativeTile = 16 * 8;
    const auto form = ir::detailAs<ir::MatrixForm>(instruction);
    return {name + typeSuffix(instruction.type) + typeSuffix(instruction.sourceType),
            OpClass::Matrix, static_cast<uint8_t>(ceilDiv(form.m * form.n, nativeTile))};
  }
  case Op::FragmentLoad:
  case Op::FragmentStore:
    return {name, classOf(instruction.space),
            static_cast<uint8_t>(movedFragment(instruction).distinctRegisters())};
  case Op::TileLoad:
  case Op::TileStore: return {name, OpClass::Shared};
  default: return {name, OpClass::Shuffle};
  }
}

Form warpOpcode(const ir::Operation& operation) {
  switch (operation.op) {
  case Op::Shuffle:
    return {"SHFL" + pick(operation.mode, {".UP", ".DOWN", ".BFLY", ".IDX"}), OpClass::Shuffle};
  case Op::Vote:
    return {"VOTE" + pick(operation.mode, {".ALL", ".ANY", ".UNI", ".BALLOT"}), OpClass::Logic};
  case Op::ActiveMask: return {"VOTE.ACTIVE", OpClass::Logic};
  case Op::WarpSync: return {"WARPSYNC", OpClass::Branch};
  default: return {plainName(operation), OpClass::Shuffle};
  }
}

Form coreOpcode(const ir::Operation& operation) {
  switch (operation.op) {
  case Op::Select: return {operation.type == Type::Pred ? "PSEL" : "SEL", OpClass::IntCompare};
  case Op::Special: return {"S2R", OpClass::Constant};
  case Op::MapShared: return {"PRMT", OpClass::Shift};
  case Op::RankOf: return {"SHR.U32", OpClass::Shift};
  case Op::Clock: return {"CS2R", OpClass::Move};
  case Op::ToGeneric:
  case Op::FromGeneric:
  case Op::InSpace: return {plainName(operation), OpClass::IntAdd};
  default: return {"MOV", OpClass::Move};
  }
}

} // namespace

Form opcodeOf(const ir::Instruction& instruction, const arch::Chip& chip) {
  using enum ir::Family;
  const std::string name = plainName(instruction);
  switch (info(instruction.op).family) {
  case Core: return coreOpcode(instruction);
  case Integer: {
    Form form = integerOpcode(instruction, chip);
    if (bitsOf(instruction.type) == 64 && instruction.op != Op::MadWide) {
      form.mnemonic += ".64";
      form.issues *= 2;
    }
    return form;
  }
  case Float: return floatOpcode(instruction, chip);
  case Transcendental: return {"MUFU." + name, OpClass::Transcendental};
  case Convert: return convertOpcode(instruction, chip);
  case Memory: return memoryOpcode(instruction);
  case Sync: return {name, OpClass::Barrier};
  case Warp: return warpOpcode(instruction);
  case Matrix: return matrixOpcode(instruction);
  case Texture: return {name, OpClass::Texture};
  case Async: {
    const bool copies = instruction.op == Op::AsyncCopy || instruction.op == Op::BulkCopy;
    return {name, copies                        ? OpClass::Global
                  : instruction.sources.empty() ? OpClass::Barrier
                                                : OpClass::Shared};
  }
  default: return {name, OpClass::Branch};
  }
}

} // namespace heddle::assembler
