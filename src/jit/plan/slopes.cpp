#include "jit/plan/slopes.h"

#include "ir/analysis/dominators.h"

#include <algorithm>

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

Slope slopeOf(const ir::Function& function, const Instruction& instruction,
              ir::SpecialRegister along, const std::vector<Slope>& slopes) {
  if (instruction.op == Op::Special)
    return instruction.modeAs<ir::SpecialRegister>() == along ? 1 : 0;
  if (instruction.op == Op::Phi) { // Where it starts is a good guess.
    for (const ir::Value source : instruction.sources)
      if (slopes[source.id]) return slopes[source.id];
  }
  if (!isPure(instruction.op) && instruction.op != Op::Load) return std::nullopt;
  if (!std::ranges::all_of(instruction.sources,
                           [&](ir::Value source) { return slopes[source.id].has_value(); }))
    return std::nullopt;
  if (std::ranges::all_of(instruction.sources,
                          [&](ir::Value source) { return slopes[source.id] == 0; }))
    return 0;

  const uint64_t a = *slopes[instruction.sources.front().id],
                 b = *slopes[instruction.sources.back().id];
  const std::optional<uint64_t> constant = function.constantOf(instruction.sources.back());
  switch (instruction.op) {
  case Op::Move:
  case Op::Resize: return a;
  case Op::Add:
  case Op::Or: return a + b;
  case Op::Sub: return a - b;
  case Op::Min:
  case Op::Max: return a != 0 ? a : b;
  case Op::Mul: return constant ? Slope(a * *constant) : std::nullopt;
  case Op::Shl: return constant && *constant < 64 ? Slope(a << *constant) : std::nullopt;
  default: return std::nullopt;
  }
}

} // namespace

std::vector<Slope> slopesAlong(const ir::Function& function, ir::SpecialRegister along) {
  std::vector<Slope> slopes(function.valueCount());
  for (uint32_t id = 1; id < slopes.size(); ++id)
    if (function.isConstant({id})) slopes[id] = 0;
  for (const ir::BlockId block : ir::reversePostOrder(function))
    for (const Instruction& instruction : function.blocks[block].instructions)
      for (const ir::Value result : instruction.results)
        slopes[result.id] = slopeOf(function, instruction, along, slopes);
  return slopes;
}

} // namespace heddle::jit
