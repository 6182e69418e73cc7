#include "ir/analysis/definitions.h"
#include "jit/plan/divergence.h"
#include "jit/plan/lower.h"
#include "jit/plan/rewrite.h"
#include "jit/plan/waits.h"

#include <map>
#include <set>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

bool isCollectiveOp(const Instruction& instruction) { return isCollective(instruction.op); }

/// Lanes that name only those running beside them have nobody to wait for.
bool namesActiveLanes(const ir::Definitions& definitions, Value members, BlockId block) {
  const Instruction* definition = definitions.of(members);
  return definition && definition->op == Op::ActiveMask && definitions.blockOf(members) == block;
}

/// If the mask was worked out by asking the lanes, the block where they were asked.
std::optional<BlockId> polledIn(const ir::Definitions& definitions, Value members,
                                unsigned depth = 4) {
  const Instruction* definition = definitions.of(members);
  if (!definition || depth == 0) return std::nullopt;
  if (info(definition->op).family == ir::Family::Warp) return definitions.blockOf(members);
  for (const Value source : definition->sources)
    if (const auto block = polledIn(definitions, source, depth - 1)) return block;
  return std::nullopt;
}

/// The ops that lanes may perform together from different paths or rounds of a loop, as they can
/// from Volta on. Masked execution would take those one after the other.
std::set<Op> opsAcrossPaths(const ir::Function& function, const ir::Definitions& definitions,
                            const Geometry& geometry) {
  const std::array slotShapes{Shape::any(Shape::Varying, 64)};
  const Divergence divergence(function, {.geometry = geometry,
                                         .hasLocalMemory = true,
                                         .matters = isCollectiveOp,
                                         .slotShapes = slotShapes});
  const Structure& structure = divergence.structure();
  std::set<Op> ops;
  std::map<Op, Structure::NodeId> lastAnchor;
  for (Structure::NodeId node = 0; node < structure.nodes().size(); ++node) {
    const Structure::NodeId anchor = divergence.anchor(node);
    if (anchor == 0 || structure[node].isLoop) continue;
    for (const Instruction& instruction : function.blocks[structure[node].block].instructions) {
      if (!isCollective(instruction.op) || info(instruction.op).family != ir::Family::Warp)
        continue;
      // A poll names lanes of this round only, and one taken on this path names no others.
      const auto poll = polledIn(definitions, instruction.sources[0]);
      if (poll && divergence.anchor(structure.nodeOf(*poll)) == anchor) continue;
      const bool skipsRounds =
          !poll && structure[anchor].header != 0 && !structure[anchor].isHeader;
      const Structure::NodeId other = std::exchange(lastAnchor[instruction.op], anchor);
      if (skipsRounds || !(structure.contains(other, anchor) || structure.contains(anchor, other)))
        ops.insert(instruction.op);
    }
  }
  return ops;
}

/// Whether some lanes of a warp may have run ahead of others, after `instruction`.
bool isScatteredAfter(const ir::Function& function, const Instruction& instruction, bool before) {
  if (instruction.op == Op::Yield || instruction.op == Op::ClusterWait || isCall(instruction))
    return true;
  if (instruction.op == Op::Barrier) return false;
  return before && !(isCollective(instruction.op) &&
                     function.constantOf(instruction.sources[0]) == lowMask(warpSize));
}

std::vector<bool> scatteredOnEntry(const ir::Function& function, bool startsConverged) {
  std::vector<bool> scattered(function.blocks.size());
  scattered[0] = !startsConverged;
  std::vector<BlockId> pending;
  for (BlockId block = 0; block < function.blocks.size(); ++block) pending.push_back(block);
  while (!pending.empty()) {
    const BlockId block = pending.back();
    pending.pop_back();
    bool state = scattered[block];
    for (const Instruction& instruction : function.blocks[block].instructions)
      state = isScatteredAfter(function, instruction, state);
    for (const BlockId next : function.blocks[block].successors) {
      if (!state || scattered[next]) continue;
      scattered[next] = true;
      pending.push_back(next);
    }
  }
  return scattered;
}

} // namespace

void insertRendezvous(ir::Function& function, Geometry geometry, bool startsConverged) {
  if (!anyInstruction(function, isCollectiveOp)) return;
  geometry.lanes = warpSize;
  const ir::Function original = function;
  const ir::Definitions definitions(original);
  const std::set<Op> exchanged = opsAcrossPaths(original, definitions, geometry);
  const std::vector<bool> scattered = scatteredOnEntry(original, startsConverged);

  BlockId block = 0;
  bool isScattered = scattered[0];
  rewrite(function, [&](ir::Builder& builder, Instruction& instruction) {
    const bool wasScattered =
        std::exchange(isScattered, isScatteredAfter(function, instruction, isScattered));
    if (isTerminator(instruction.op) && ++block < scattered.size()) isScattered = scattered[block];
    if (!isCollective(instruction.op) ||
        namesActiveLanes(definitions, instruction.sources[0], block))
      return false;

    const bool isAcrossPaths = info(instruction.op).family == ir::Family::Warp &&
                               (exchanged.contains(instruction.op) || !startsConverged);
    if (isAcrossPaths && instruction.sources.size() > 1) {
      Value& value = instruction.sources[1];
      builder.append({.op = Op::Rendezvous}, {}, {instruction.sources[0], value});
      const ir::Operation load{
          .op = Op::SlotLoad, .index = transfer_slot::exchanged, .detail = VaryingWord};
      value = builder.resize(builder.compute(load, 64, {}), function.bits(value));
      instruction.detail = acrossPaths;
    } else if (isAcrossPaths || wasScattered) {
      builder.append({.op = Op::Rendezvous}, {}, {instruction.sources[0]});
    }
    return false;
  });
}

} // namespace heddle::jit
