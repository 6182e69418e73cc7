#include "jit/plan/divergence.h"

#include "ir/analysis/definitions.h"

#include <algorithm>
#include <bit>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;

Divergence::Divergence(const ir::Function& function, const Question& question)
    : function_(function), question_(question), structure_(function),
      shapes_(function.valueCount()), widenings_(function.valueCount()),
      flow_(structure_.nodes().size()),
      isTail_(function.blocks.size(), question.matters != nullptr) {
  for (uint32_t id = 1; id < function.valueCount(); ++id)
    if (const auto contents = function.constantOf({id})) shapes_[id] = Shape::constant(*contents);
  for (const ir::Value parameter : function.parameters)
    shapes_[parameter.id] = Shape::any(Shape::Varying, function.bits(parameter));
  if (question.matters) findTails();
  findTotals(false);
  findTotals(true);

  // Optimistic: everything starts uniform. Only loops and phis carry facts backward.
  for (bool changed = true; changed;) {
    changed = false;
    for (NodeId id = 0; id < flow_.size(); ++id) {
      visitNode(id);
      if (structure_[id].isLoop) continue;
      const BlockId block = structure_[id].block;
      for (const Instruction& instruction : function.blocks[block].instructions) {
        if (instruction.op == Op::Phi) {
          changed |= visitPhi(instruction, block);
          continue;
        }
        for (unsigned index = 0; index < instruction.results.size(); ++index)
          shapes_[instruction.results[index].id] = shapeOfResult(instruction, index);
      }
      changed |= visitExits(block);
    }
  }
}

void Divergence::findTails() {
  std::vector<BlockId> pending;
  for (BlockId block = 0; block < function_.blocks.size(); ++block)
    if (std::ranges::any_of(function_.blocks[block].instructions, question_.matters))
      pending.push_back(block);
  while (!pending.empty()) {
    const BlockId block = pending.back();
    pending.pop_back();
    if (!isTail_[block]) continue;
    isTail_[block] = false;
    const auto& predecessors = function_.blocks[block].predecessors;
    pending.insert(pending.end(), predecessors.begin(), predecessors.end());
  }
}

// A node is total if no edge from its parent or its earlier siblings' subtrees goes past it.
void Divergence::findTotals(bool amongTails) {
  if (!structure_.irreducibleEntries().empty()) return;
  const auto nodeCount = static_cast<NodeId>(flow_.size());
  std::vector<NodeId> farthest(nodeCount);
  for (NodeId id = nodeCount; id-- > 0;) {
    const Structure::Node& node = structure_[id];
    NodeId reach = 0;
    if (!node.isLoop && (amongTails || !isTail_[node.block])) {
      const auto& successors = function_.blocks[node.block].successors;
      // Threads that leave after something that matters were missed while they did it.
      const auto& instructions = function_.blocks[node.block].instructions;
      const bool leaversCount =
          amongTails || (question_.matters && std::ranges::any_of(instructions, question_.matters));
      if (successors.empty()) reach = nodeCount;
      for (const BlockId next : successors) {
        if (isTail_[next] && !leaversCount) continue;
        const bool isBack = structure_.isBackEdge(node.block, next);
        reach = std::max(reach, isBack ? structure_[structure_.nodeOf(next)].end
                                       : structure_.entryOf(next));
      }
    }
    for (const NodeId child : node.children) {
      if (isTail_[structure_[child].block] == amongTails)
        flow_[child].isTotal = reach <= child && !structure_[child].isHeader;
      reach = std::max(reach, farthest[child]);
    }
    farthest[id] = reach;
  }
}

bool Divergence::isWholeEdge(BlockId from, BlockId to, NodeId ancestor) const {
  if (anchor(structure_.nodeOf(from)) > ancestor) return false;
  const ir::Block& block = function_.blocks[from];
  if (block.terminator().op != Op::Branch || isUniform(block.terminator().sources[0])) return true;
  return !isTail_[to] && (isTail_[block.successors[0]] || isTail_[block.successors[1]]);
}

bool Divergence::hasLeavers() const {
  std::vector<ir::Value> pending;
  for (BlockId id = 0; id < function_.blocks.size(); ++id) {
    const ir::Block& block = function_.blocks[id];
    for (const BlockId next : block.successors) {
      if (isTail_[id] || !isTail_[next]) continue;
      if (!isWholeEdge(id, next, 0)) return true;
      if (block.terminator().op == Op::Branch) pending.push_back(block.terminator().sources[0]);
    }
  }
  // In `if (*found) return;` another block may set the flag between the reads of two groups.
  const ir::Definitions definitions(function_);
  std::vector<bool> isSeen(function_.valueCount());
  while (!pending.empty()) {
    const ir::Value value = pending.back();
    pending.pop_back();
    const Instruction* definition = definitions.of(value);
    if (!definition || isSeen[value.id]) continue;
    isSeen[value.id] = true;
    const bool isGlobal =
        definition->space == ir::Space::Global || definition->space == ir::Space::Generic;
    if (definition->op == Op::Load && isGlobal && definition->cache != ir::CacheHint::ReadOnly)
      return true;
    pending.insert(pending.end(), definition->sources.begin(), definition->sources.end());
  }
  return false;
}

void Divergence::visitNode(NodeId id) {
  const Structure::Node& node = structure_[id];
  Flow& flow = flow_[id];
  bool isWhole = !flow.isDivergentLoop;
  if (id != 0 && !structure_.irreducibleEntries().empty()) {
    isWhole = flow.isCoherent = false;
  } else if (!node.isHeader) {
    const auto& predecessors = function_.blocks[node.block].predecessors;
    const bool byWholeEdges = std::ranges::all_of(predecessors, [&](BlockId from) {
      return structure_.isBackEdge(from, node.block) || isWholeEdge(from, node.block, node.parent);
    });
    isWhole = byWholeEdges || flow.isTotal;
    flow.isCoherent = byWholeEdges || (predecessors.size() == 1 && !structure_[node.parent].isLoop);
  }
  flow.anchor = isWhole ? flow_[node.parent].anchor : id;
}

bool Divergence::visitExits(BlockId block) {
  bool changed = false;
  for (const BlockId next : function_.blocks[block].successors) {
    for (NodeId header = structure_[structure_.nodeOf(block)].header;
         header != 0 && !structure_.contains(header, structure_.nodeOf(next));
         header = structure_[header - 1].header) {
      const bool leaves = isTail_[next] && !isTail_[block];
      if (leaves || flow_[header].isDivergentLoop || isWholeEdge(block, next, header)) continue;
      flow_[header].isDivergentLoop = changed = true;
    }
  }
  return changed;
}

bool Divergence::visitPhi(const Instruction& phi, BlockId block) {
  const ir::Value result = phi.result();
  const Shape old = shape(result);
  Shape next = old;
  for (const ir::Value source : phi.sources)
    if (shape(source).kind != Shape::Unvisited) next = meet(next, shape(source));
  // Lanes that arrive with different uniform values seldom agree by chance.
  if (next.kind == Shape::Uniform && !isCoherent(block)) next = next.asVector(false);
  if (next.kind != Shape::Uniform && function_.bits(result) == 1) next = next.asVector(false);

  // Widen the facts on the contents, or a counter would take a pass for each bit.
  if (old.kind != Shape::Unvisited && (next.max != old.max || next.ones != old.ones)) {
    constexpr unsigned patience = 2;
    if (next.max != old.max) next.max = lowMask(function_.bits(result));
    const unsigned zeros = ++widenings_[result.id] > patience ? 0 : std::countr_zero(next.ones);
    next.ones = next.baseOnes = lowMask(std::bit_width(next.max | next.ones)) & ~lowMask(zeros);
  }
  shapes_[result.id] = next;
  return next != old;
}

Shape Divergence::shapeOfThreadIndex() const {
  const Geometry& geometry = question_.geometry;
  Shape result{.kind = Shape::Linear, .max = geometry.groups() * geometry.lanes - 1};
  result.ones = lowMask(std::bit_width(result.max));
  result.baseOnes = result.ones & ~uint64_t{geometry.lanes - 1};
  for (unsigned bit = 0; 1U << bit < geometry.lanes; ++bit) result.strides[bit] = 1 << bit;
  if (geometry.lanes == 1) result.kind = Shape::Uniform;
  return question_.wholeBlock ? result.asVector(false) : result;
}

Shape Divergence::shapeOfLoad(const Instruction& load, unsigned bits) const {
  const Shape& address = shape(load.sources[0]);
  const bool isPrivate = load.space == ir::Space::Local ||
                         (load.space == ir::Space::Generic && question_.hasLocalMemory);
  const bool mayChange = question_.wholeBlock && load.order != ir::Order::Weak;
  if (isPrivate || mayChange || !address.isFlat()) return Shape::any(Shape::Varying, bits);
  return Shape::any(address.kind == Shape::Uniform ? Shape::Uniform : Shape::Guessed, bits);
}

bool Divergence::isWarpUniform(const Instruction& instruction) const {
  if (question_.wholeBlock || question_.geometry.lanes != warpSize) return false;
  if (instruction.op == Op::ActiveMask) return true;
  if (!isUniform(instruction.sources[0])) return false;
  if (instruction.op != Op::Shuffle) return instruction.op != Op::MatchAny;
  return instruction.modeAs<ir::ShuffleMode>() == ir::ShuffleMode::Index &&
         isUniform(instruction.sources[2]) && shape(instruction.sources[3]).known == warpSize - 1;
}

Shape Divergence::shapeOfResult(const Instruction& instruction, unsigned index) const {
  const unsigned bits = function_.bits(instruction.results[index]);
  auto uniformIf = [&](bool holds) {
    return Shape::any(holds ? Shape::Uniform : Shape::Varying, bits);
  };
  const bool isAlone = question_.geometry.lanes == 1 && !question_.wholeBlock;
  if (isAlone && (instruction.op == Op::Load || instruction.op == Op::Atomic))
    return uniformIf(true);
  switch (instruction.op) {
  case Op::ThreadIndex: return shapeOfThreadIndex();
  case Op::SlotLoad: return question_.slotShapes[instruction.detail];
  case Op::Load: return shapeOfLoad(instruction, bits);
  case Op::Clock: return uniformIf(!question_.wholeBlock);
  case Op::Barrier: return uniformIf(true);
  case Op::Special: {
    using enum ir::SpecialRegister;
    Shape result = uniformIf(true);
    const Dim3 most = question_.geometry.oriented({question_.geometry.maxGridX, 0xffff, 0xffff});
    if (const unsigned axis = instruction.mode - asMode(BlockX); axis < 3)
      result.max = most[axis] - 1;
    if (const unsigned axis = instruction.mode - asMode(GridSizeX); axis < 3)
      result.max = most[axis];
    result.ones = result.baseOnes = lowMask(std::bit_width(result.max));
    return result;
  }
  default: break;
  }
  if (info(instruction.op).family == ir::Family::Warp) return uniformIf(isWarpUniform(instruction));
  if (!isPure(instruction.op)) return uniformIf(false);

  std::vector<Shape> sources;
  sources.reserve(instruction.sources.size());
  for (const ir::Value source : instruction.sources) sources.push_back(shape(source));
  return transfer(instruction, sources, bits);
}

} // namespace heddle::jit
