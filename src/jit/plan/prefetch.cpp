#include "jit/plan/prefetch.h"

#include "jit/plan/rewrite.h"

#include <set>

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

/// How much a value grows from one block to the next in x, if that is fixed.
using Slope = std::optional<int64_t>;

Slope slopeOf(const ir::Function& function, const Instruction& instruction,
              const std::vector<Slope>& slopes) {
  if (instruction.op == Op::Special)
    return instruction.modeAs<ir::SpecialRegister>() == ir::SpecialRegister::BlockX ? 1 : 0;
  if (instruction.op == Op::Phi) { // Where it starts is a good guess.
    for (const ir::Value source : instruction.sources)
      if (slopes[source.id]) return slopes[source.id];
  }
  if (!isPure(instruction.op) && instruction.space != ir::Space::Param) return std::nullopt;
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

void insertPrefetches(ir::Function& function, const Divergence& divergence) {
  std::vector<Slope> slopes(function.valueCount());
  for (uint32_t id = 1; id < slopes.size(); ++id)
    if (function.isConstant({id})) slopes[id] = 0;
  for (const Structure::Node& node : divergence.structure().nodes())
    for (const Instruction& instruction : function.blocks[node.block].instructions)
      for (const ir::Value result : instruction.results)
        slopes[result.id] = slopeOf(function, instruction, slopes);

  // In bytes. A block that reads a long run leaves the host's prefetchers time to find it.
  constexpr int64_t lead = 1024, longestSlope = 8192, cacheLine = 64;
  std::set<std::pair<ir::Value, int64_t>> covered;
  ir::BlockId block = 0;
  rewrite(function, [&](ir::Builder& builder, const Instruction& access) {
    const bool isInLoop = divergence.structure()[divergence.structure().nodeOf(block)].header != 0;
    if (isTerminator(access.op)) ++block;
    if ((access.op != Op::Load && access.op != Op::Store) || access.space != ir::Space::Global)
      return false;
    const ir::Value address = access.sources[0];
    const int64_t slope = slopes[address.id].value_or(0);
    const Shape& shape = divergence.shape(address);
    // In a loop, only a block that streams through whole rows of its own, as in a grid-stride loop.
    if (slope <= (isInLoop ? cacheLine : 0) || slope > longestSlope || !shape.hasStrides() ||
        shape.isFlat() || function.bits(address) != 64 ||
        !covered.emplace(address, (access.offset + cacheLine / 2) / cacheLine).second)
      return false;
    builder.append({.op = Op::Prefetch,
                    .mode = access.op == Op::Store,
                    .offset = access.offset + int64_t(roundUp(lead, slope))},
                   {}, {address});
    return false;
  });
}

} // namespace heddle::jit
