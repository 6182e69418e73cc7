#include "jit/plan/floats.h"

#include "ir/analysis/definitions.h"
#include "jit/plan/rewrite.h"

#include <bit>
#include <cmath>
#include <span>

namespace heddle::jit {

using ir::Family;
using ir::Instruction;
using ir::Op;
using ir::Type;
using ir::Value;

namespace {

bool isFloatOp(const Instruction& instruction) {
  const Family family = info(instruction.op).family;
  return family == Family::Float || family == Family::Transcendental;
}

bool changesSignOnly(const Instruction& instruction) {
  return instruction.op == Op::FNeg || instruction.op == Op::FAbs;
}

bool computesSingle(const Instruction& instruction) {
  return isFloatOp(instruction) && instruction.type == Type::F32 &&
         instruction.op != Op::FCompare && !changesSignOnly(instruction);
}

/// The sources that an instruction may give as its result, unchanged.
std::span<const Value> forwarded(const Instruction& instruction) {
  const std::span<const Value> sources = instruction.sources;
  if (instruction.op == Op::Select) return sources.subspan(1);
  return instruction.op == Op::Phi || instruction.op == Op::Move ? sources : sources.first(0);
}

bool ignoresPayloads(const Instruction& instruction) {
  if (instruction.op == Op::Convert) return instruction.type != Type::F64;
  return isFloatOp(instruction) || info(instruction.op).family == Family::Matrix;
}

/// By value: whether each NaN that it can hold was computed, and whether any is.
struct Origins {
  std::vector<bool> allComputed, someComputed;
};

Origins findOrigins(const ir::Function& function) {
  Origins origins{std::vector<bool>(function.valueCount()),
                  std::vector<bool>(function.valueCount())};
  for (uint32_t id = 1; id < function.valueCount(); ++id)
    if (const auto contents = function.constantOf({id}))
      origins.allComputed[id] = !std::isnan(std::bit_cast<float>(uint32_t(*contents)));
  std::vector<std::pair<Value, std::span<const Value>>> copies;
  for (const ir::Block& block : function.blocks) {
    for (const Instruction& instruction : block.instructions) {
      if (instruction.results.size() != 1) continue;
      const Value result = instruction.result();
      const auto sources =
          changesSignOnly(instruction) ? instruction.sources : forwarded(instruction);
      if (!sources.empty()) copies.emplace_back(result, sources);
      origins.someComputed[result.id] = computesSingle(instruction);
      origins.allComputed[result.id] = computesSingle(instruction) || !sources.empty();
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (const auto& [result, sources] : copies) {
      const bool all = std::ranges::all_of(
          sources, [&](Value source) -> bool { return origins.allComputed[source.id]; });
      const bool some = std::ranges::any_of(
          sources, [&](Value source) -> bool { return origins.someComputed[source.id]; });
      changed |= all != origins.allComputed[result.id] || some != origins.someComputed[result.id];
      origins.allComputed[result.id] = all;
      origins.someComputed[result.id] = some;
    }
  }
  return origins;
}

bool isPlainlyRounded(const Instruction& instruction) {
  return instruction.rounding == ir::Rounding::Default ||
         instruction.rounding == ir::Rounding::Nearest;
}

bool needsDenormals(const Instruction& instruction) {
  auto isWide = [](Type type) {
    return isFloat(type) && type != Type::F32 && type != Type::F16 && type != Type::F16x2;
  };
  if (info(instruction.op).family == Family::Matrix) return true;
  if (instruction.op == Op::Atomic)
    return isFloat(instruction.type) &&
           (instruction.type != Type::F32 || instruction.space != ir::Space::Global);
  if (!isFloatOp(instruction) && instruction.op != Op::Convert) return false;
  if (isWide(instruction.type) || isWide(instruction.sourceType)) return true;
  if (instruction.op == Op::Convert)
    return instruction.sourceType == Type::F32 && !instruction.flush &&
           !isPlainlyRounded(instruction);
  // Directed rounding works with error terms, which may be tiny.
  const bool isEstimate = instruction.rounding == ir::Rounding::Approximate ||
                          instruction.rounding == ir::Rounding::Full;
  return instruction.type == Type::F32 &&
         (!instruction.flush || !(isPlainlyRounded(instruction) || isEstimate));
}

/// LLVM would fold the op away or work it out itself, and flush nothing.
bool mayBeFolded(const ir::Function& function, const Instruction& instruction) {
  return std::ranges::any_of(instruction.sources, [&](Value source) {
    if (!function.isConstant(source)) return false;
    const float size = std::abs(std::bit_cast<float>(uint32_t(*function.constantOf(source))));
    const bool isIdentity =
        instruction.op == Op::FMul
            ? size == 1
            : instruction.op != Op::Fma && instruction.op != Op::FCompare && size == 0;
    return isIdentity || std::fpclassify(size) == FP_SUBNORMAL;
  });
}

} // namespace

void canonicaliseNans(ir::Function& function) {
  const Origins origins = findOrigins(function);
  // A value of mixed origin is mended at its sources, so that loaded bits stay as they are.
  std::vector<bool> isSeen(function.valueCount());
  {
    const ir::Definitions definitions(function);
    std::vector<Value> pending;
    for (const ir::Block& block : function.blocks)
      for (const Instruction& instruction : block.instructions)
        if (forwarded(instruction).empty() && !ignoresPayloads(instruction))
          pending.insert(pending.end(), instruction.sources.begin(), instruction.sources.end());
    while (!pending.empty()) {
      const Value value = pending.back();
      pending.pop_back();
      if (isSeen[value.id] || !origins.someComputed[value.id]) continue;
      isSeen[value.id] = true;
      if (!origins.allComputed[value.id])
        std::ranges::copy(forwarded(*definitions.of(value)), std::back_inserter(pending));
    }
  }

  std::vector<Value> mended(isSeen.size());
  for (uint32_t id = 1; id < mended.size(); ++id)
    if (isSeen[id] && origins.allComputed[id]) mended[id] = function.newValue(32);
  std::vector<Value> due; // Their mending follows all of a block's phis.
  rewrite(function, [&](ir::Builder& builder, Instruction& instruction) {
    for (const Value value :
         instruction.op == Op::Phi ? std::vector<Value>{} : std::exchange(due, {})) {
      const Value isNan = builder.compute(
          {.op = Op::FCompare, .type = Type::F32, .mode = asMode(ir::Comparison::Unordered)}, 1,
          {value, value});
      builder.append({.op = Op::Select, .type = Type::U32}, {mended[value.id]},
                     {isNan, builder.constant(32, 0x7fffffff), value});
    }
    const bool sees = forwarded(instruction).empty()
                          ? !ignoresPayloads(instruction)
                          : isSeen[instruction.result().id] && !mended[instruction.result().id];
    for (Value& source : instruction.sources)
      if (sees && mended[source.id]) source = mended[source.id];
    if (instruction.results.size() == 1 && mended[instruction.result().id])
      due.push_back(instruction.result());
    return false;
  });
}

bool leaveFlushingToHost(ir::Kernel& kernel) {
  if (anyInstruction(kernel, needsDenormals)) return false;
  bool changed = false;
  for (ir::Kernel::Routine& routine : kernel.functions) {
    rewrite(routine.code, [&](ir::Builder& /*builder*/, Instruction& instruction) {
      const Op op = instruction.op;
      if (instruction.type == Type::F32 && !mayBeFolded(routine.code, instruction) &&
          (op == Op::FAdd || op == Op::FSub || op == Op::FMul || op == Op::Fma ||
           op == Op::FCompare))
        changed |= std::exchange(instruction.flush, false);
      return false;
    });
  }
  return changed;
}

} // namespace heddle::jit
