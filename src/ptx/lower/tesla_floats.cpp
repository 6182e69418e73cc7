#include "ptx/lower/tesla_floats.h"

#include "ir/arithmetic.h"
#include "ir/builder.h"

#include <algorithm>
#include <bit>

namespace heddle::ptx {
namespace {

using ir::Builder;
using ir::Instruction;
using ir::Op;
using ir::Rounding;
using ir::Type;
using ir::Value;

bool computesIn(const Instruction& instruction, Type type) {
  const ir::Family family = info(instruction.op).family;
  return (family == ir::Family::Float || family == ir::Family::Transcendental ||
          family == ir::Family::Convert) &&
         (instruction.type == type || instruction.sourceType == type);
}

/// Between float and double, which is how demoted code reaches the doubles that it stores.
bool changesFormat(const Instruction& instruction) {
  return instruction.op == Op::Convert && computesIn(instruction, Type::F32) &&
         computesIn(instruction, Type::F64);
}

/// sinf, cosf and their kin reduce a huge argument with one multiply by this double: pi / 2^65.
bool reducesAngle(const ir::Function& function, const Instruction& instruction) {
  return instruction.op == Op::FMul &&
         function.constantOf(instruction.sources[1]) == 0x3bf921fb54442d19;
}

/// Whether `instruction` is that multiply, or makes the double that it takes.
bool startsReduction(const ir::Function& function, const Instruction& instruction,
                     const Instruction& next) {
  return reducesAngle(function, instruction) ||
         (instruction.op == Op::Convert && reducesAngle(function, next) &&
          next.sources[0] == instruction.result());
}

Value narrow(Builder& builder, Value value) {
  if (const std::optional<uint64_t> bits = builder.function.constantOf(value))
    return builder.constant(
        32, std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(*bits))));
  return builder.compute({.op = Op::Convert,
                          .type = Type::F32,
                          .sourceType = Type::F64,
                          .rounding = Rounding::Nearest},
                         32, {value});
}

void demote(Builder& builder, Instruction instruction) {
  const bool isConversion = instruction.op == Op::Convert;
  if (!isConversion || instruction.sourceType == Type::F64)
    for (Value& source : instruction.sources) source = narrow(builder, source);
  const bool givesDouble = instruction.type == Type::F64 && instruction.op != Op::FCompare;
  for (Type* type : {&instruction.type, &instruction.sourceType})
    if (*type == Type::F64) *type = Type::F32;
  if (!givesDouble) {
    builder.append(instruction, instruction.results, instruction.sources, instruction.guard);
    return;
  }
  builder.append({.op = Op::Convert, .type = Type::F64, .sourceType = Type::F32},
                 instruction.results, {builder.compute(instruction, 32, instruction.sources)},
                 instruction.guard);
}

/// Replaces each instruction for which `expand` appends something and returns true.
template <class Expand>
void rewrite(ir::Function& function, Expand expand) {
  for (ir::Block& block : function.blocks) {
    std::vector<Instruction> output;
    Builder builder(function, output);
    for (size_t i = 0; i < block.instructions.size(); ++i) {
      builder.location = block.instructions[i].location;
      if (!expand(builder, block.instructions, i))
        output.push_back(std::move(block.instructions[i]));
    }
    block.instructions = std::move(output);
  }
}

} // namespace

std::optional<ir::Location> demoteDoubles(ir::Function& function) {
  std::optional<ir::Location> first;
  Value libraryDouble;
  rewrite(function, [&](Builder& builder, const std::vector<Instruction>& code, size_t index) {
    const Instruction& instruction = code[index];
    if (!computesIn(instruction, Type::F64)) return false;
    if (startsReduction(function, instruction, code[index + 1]))
      libraryDouble = instruction.result();
    else if (!first && instruction.sources[0] != libraryDouble)
      first = instruction.location;
    if (changesFormat(instruction)) return false;
    demote(builder, instruction);
    return true;
  });
  return first;
}

void useTeslaFloats(ir::Function& function) {
  rewrite(function, [](Builder& builder, std::vector<Instruction>& code, size_t index) {
    Instruction& instruction = code[index];
    if (!computesIn(instruction, Type::F32)) return false;
    instruction.flush = true;
    if (instruction.op == Op::FMul && instruction.rounding == Rounding::Default)
      instruction.mode = asMode(ir::FusedProduct::Truncated);
    if (instruction.op != Op::Fma) return false;

    const std::vector<Value>& sources = instruction.sources;
    instruction.op = Op::FAdd;
    if (instruction.rounding == Rounding::Default) instruction.rounding = Rounding::Nearest;
    instruction.sources = {builder.compute(ir::truncatedProduct, 32, {sources[0], sources[1]}),
                           sources[2]};
    return false;
  });
}

} // namespace heddle::ptx
