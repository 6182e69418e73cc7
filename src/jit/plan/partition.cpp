#include "jit/plan/partition.h"

#include "ir/edit.h"
#include "jit/plan/rewrite.h"

#include <algorithm>
#include <set>

namespace heddle::jit {

using ir::BlockId;
using ir::Op;

bool suspends(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  return op == Op::Barrier || op == Op::Yield || op == Op::Pause || op == Op::Rendezvous ||
         op == Op::ClusterArrive || op == Op::ClusterWait || isCall(instruction);
}

bool hasOnlyPlainBarriers(const ir::Function& function) {
  return !anyInstruction(function, [&](const ir::Instruction& instruction) {
    if (instruction.op != Op::Barrier) return suspends(instruction);
    return function.constantOf(instruction.sources[1]) != 0 ||
           instruction.modeAs<ir::BarrierMode>() == ir::BarrierMode::Arrive;
  });
}

void splitAtSuspensions(ir::Function& function) {
  const auto blockCount = static_cast<BlockId>(function.blocks.size());
  for (BlockId block = 0; block < blockCount; ++block) {
    for (size_t position = function.blocks[block].instructions.size(); position-- > 0;) {
      const auto& instructions = function.blocks[block].instructions;
      if (!suspends(instructions[position])) continue;
      if (instructions[position + 1].op != Op::Jump || !instructions[position].results.empty())
        ir::splitBlock(function, block, position + 1);
    }
  }
}

const ir::Instruction* suspensionOf(const ir::Block& block) {
  if (block.instructions.size() < 2) return nullptr;
  const ir::Instruction& last = block.instructions.end()[-2];
  return suspends(last) ? &last : nullptr;
}

namespace {

/// Lanes that leave a loop of several regions must wait outside it for those still going round.
bool followsCutLoop(const Structure& structure, Structure::NodeId id,
                    const std::vector<bool>& isEntry) {
  const Structure::Node& parent = structure[structure[id].parent];
  return parent.isLoop && !structure[id].isHeader && isEntry[parent.block];
}

} // namespace

Partition::Partition(const ir::Function& function, const Structure& structure)
    : regionOf_(function.blocks.size()) {
  std::vector<bool> isEntry(function.blocks.size());
  isEntry[0] = true;
  for (const BlockId block : structure.irreducibleEntries()) isEntry[block] = true;
  for (const ir::Block& block : function.blocks)
    if (suspensionOf(block)) isEntry[block.successors[0]] = true;

  std::vector<BlockId> entryOf(function.blocks.size());
  for (bool changed = true; changed;) {
    changed = false;
    for (Structure::NodeId id = 0; id < structure.nodes().size(); ++id) {
      const BlockId block = structure[id].block;
      if (structure[id].isHeader) continue;
      std::set<BlockId> from;
      for (const BlockId previous : function.blocks[block].predecessors)
        if (!isEntry[block] && !structure.isBackEdge(previous, block))
          from.insert(entryOf[previous]);
      const bool endsThreads = function.blocks[block].instructions.front().op == Op::Exit;
      if (from.size() > 1 || (followsCutLoop(structure, id, isEntry) && !endsThreads))
        isEntry[block] = true;
      entryOf[block] = isEntry[block] ? block : *from.begin();
    }
    // A header is where two regions meet if its loop holds an entry.
    for (Structure::NodeId id = 0; id < structure.nodes().size(); ++id) {
      if (!isEntry[structure[id].block]) continue;
      for (auto header = structure[id].header; header != 0; header = structure[header - 1].header)
        if (!isEntry[structure[header].block]) isEntry[structure[header].block] = changed = true;
    }
  }

  for (const Structure::Node& node : structure.nodes()) {
    if (node.isLoop) continue;
    regionOf_[node.block] = isEntry[node.block] ? regions_.size() : regionOf_[entryOf[node.block]];
    if (isEntry[node.block]) regions_.emplace_back();
    regions_[regionOf_[node.block]].push_back(node.block);
  }
}

bool Partition::keepsBlockTogether(const ir::Function& function,
                                   const Divergence& divergence) const {
  return std::ranges::all_of(regions_, [&](const std::vector<BlockId>& blocks) {
    std::set<BlockId> targets;
    bool byWholeEdges = true;
    for (const BlockId block : blocks) {
      for (const BlockId next : function.blocks[block].successors) {
        if (!isEntry(next)) continue;
        targets.insert(next);
        byWholeEdges &= divergence.isWholeEdge(block, next, 0);
      }
    }
    return targets.size() <= 1 || byWholeEdges;
  });
}

} // namespace heddle::jit
