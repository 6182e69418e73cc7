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

/// Between float and double.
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

/// Keeps a float beside each 64-bit register, and computes with those. What stays in double format
/// is only what reaches memory or a call: the rest is dead code.
class Demotion {
public:
  explicit Demotion(ir::Function& function) : function_(function), floats_(function.valueCount()) {}

  void append(Builder& builder, const Instruction& instruction) {
    const bool copies = instruction.op == Op::Move || instruction.op == Op::Select;
    if (copies && isWide(instruction.result())) {
      builder.append(instruction, instruction.results, instruction.sources, instruction.guard);
      appendOnFloats(builder, {.op = instruction.op}, instruction);
    } else if (!computesIn(instruction, Type::F64) ||
               (changesFormat(instruction) && isAdjusted(instruction))) {
      builder.append(instruction, instruction.results, instruction.sources, instruction.guard);
      appendNarrowing(builder, instruction.results);
    } else {
      demote(builder, instruction);
    }
  }

  void appendNarrowing(Builder& builder, const std::vector<Value>& values) {
    for (const Value value : values)
      if (isWide(value))
        builder.append({.op = Op::Convert,
                        .type = Type::F32,
                        .sourceType = Type::F64,
                        .rounding = Rounding::Nearest},
                       {floatOf(value)}, {value});
  }

private:
  static bool isAdjusted(const Instruction& conversion) {
    return conversion.saturate ||
           (conversion.rounding != Rounding::Default && conversion.rounding != Rounding::Nearest);
  }

  bool isWide(Value value) const { return function_.bits(value) == 64; }

  Value floatOf(Value value) {
    if (!isWide(value)) return value;
    if (const std::optional<uint64_t> bits = function_.constantOf(value))
      return function_.constant(
          32, std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(*bits))));
    Value& own = floats_[value.id];
    return own ? own : own = function_.newValue(32);
  }

  void appendOnFloats(Builder& builder, const ir::Operation& operation,
                      const Instruction& instruction) {
    // The other side of a conversion may be a 64-bit integer.
    const bool converts = instruction.op == Op::Convert;
    std::vector<Value> results = instruction.results, sources = instruction.sources;
    if (!converts || instruction.type == Type::F64)
      for (Value& result : results) result = floatOf(result);
    if (!converts || instruction.sourceType == Type::F64)
      for (Value& source : sources) source = floatOf(source);
    builder.append(operation, std::move(results), std::move(sources), instruction.guard);
  }

  void demote(Builder& builder, const Instruction& instruction) {
    ir::Operation operation = instruction;
    for (Type* type : {&operation.type, &operation.sourceType})
      if (*type == Type::F64) *type = Type::F32;
    appendOnFloats(builder, changesFormat(instruction) ? ir::Operation{} : operation, instruction);
    const Value result = instruction.result();
    if (instruction.type == Type::F64 && isWide(result))
      builder.append({.op = Op::Convert, .type = Type::F64, .sourceType = Type::F32}, {result},
                     {floatOf(result)}, instruction.guard);
    else
      appendNarrowing(builder, instruction.results);
  }

  ir::Function& function_;
  std::vector<Value> floats_; ///< By the id of the 64-bit register.
};

/// Replaces each instruction for which `expand` appends something and returns true.
template <class Expand>
void rewrite(ir::Function& function, Expand expand) {
  for (ir::Block& block : function.blocks) {
    std::vector<Instruction> output;
    Builder builder(function, output);
    for (Instruction& instruction : block.instructions) {
      builder.location = instruction.location;
      if (!expand(builder, instruction)) output.push_back(std::move(instruction));
    }
    block.instructions = std::move(output);
  }
}

} // namespace

std::optional<ir::Location> demoteDoubles(ir::Function& function) {
  std::optional<ir::Location> first;
  bool hasDoubles = false;
  Value libraryDouble;
  for (const ir::Block& block : function.blocks) {
    for (size_t i = 0; i < block.instructions.size(); ++i) {
      const Instruction& instruction = block.instructions[i];
      if (!computesIn(instruction, Type::F64)) continue;
      hasDoubles = true;
      if (startsReduction(function, instruction, block.instructions[i + 1]))
        libraryDouble = instruction.result();
      else if (!first && instruction.sources[0] != libraryDouble)
        first = instruction.location;
    }
  }
  if (!hasDoubles) return first;

  Demotion demotion(function);
  rewrite(function, [&](Builder& builder, const Instruction& instruction) {
    if (&instruction == function.blocks[0].instructions.data())
      demotion.appendNarrowing(builder, function.parameters);
    demotion.append(builder, instruction);
    return true;
  });
  return first;
}

void useTeslaFloats(ir::Function& function) {
  rewrite(function, [](Builder& builder, Instruction& instruction) {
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
