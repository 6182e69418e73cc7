#include "jit/codegen/region.h"

#include "ir/edit.h"

#include <algorithm>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using NodeId = Structure::NodeId;

namespace {

class RegionEmitter {
public:
  RegionEmitter(const Group& group, const ir::Function& function, const Divergence& divergence,
                const RegionHooks& hooks)
      : group_(group), builder_(group.builder), function_(function), divergence_(divergence),
        structure_(divergence.structure()), hooks_(hooks), values_(group, function, divergence),
        arrivals_(structure_.nodes().size()), phis_(function.valueCount()) {}

  void emitNode(NodeId id, Val mask) {
    const Structure::Node& node = structure_[id];
    for (const NodeId child : node.children) expect(child);
    if (node.isLoop)
      emitLoop(id + 1, mask);
    else
      emitBlock(node.block, mask);
    for (const NodeId child : node.children)
      if (!structure_[child].isHeader) emitChild(child, mask);
  }

private:
  /// Starts the record of who arrives at a node, and with what: nothing where all its parent's
  /// lanes do, a flag where all or none do, and otherwise a mask.
  void expect(NodeId id) {
    if (!divergence_.isTotal(id))
      arrivals_[id] = Variable(builder_.integer(1, 0, divergence_.isWhole(id) ? 1 : group_.lanes));
    if (structure_[id].isHeader) return;
    const BlockId block = structure_[id].block;
    for (const Instruction& phi : phisOf(function_.blocks[block])) {
      HostType type = HostType::integer(function_.bits(phi.result()),
                                        values_.isUniform(phi.result()) ? 1 : group_.lanes);
      if (values_.isUniform(phi.result()) && carriesFloats(phi.result()))
        type.kind = HostType::Float;
      // Idle lanes get zero because LLVM lets an undefined one spoil whatever tests the vector.
      phis_[phi.result().id] =
          Variable(divergence_.isCoherent(block)
                       ? builder_.undefined(type)
                       : bitcast(builder_.integer(type.bits, 0, type.lanes), type));
    }
  }

  /// Scalar floats have registers of their own, and the way there and back is slow.
  bool carriesFloats(ir::Value value, unsigned depth = 0) const {
    const Instruction* definition = values_.definition(value);
    if (!definition || function_.bits(value) < 32) return false;
    if (definition->op != Op::Phi && definition->op != Op::Select)
      return info(definition->op).family == ir::Family::Float;
    constexpr unsigned farEnough = 3;
    return depth < farEnough &&
           std::ranges::any_of(
               definition->sources,
               [&](ir::Value source) { return carriesFloats(source, depth + 1); });
  }

  void emitLoop(NodeId header, Val mask) {
    const Variable& again = arrivals_[header];
    const bool isUniform = divergence_.isWhole(header);
    if (!isUniform) again.set(mask);
    const Values::Scope scope(values_);
    builder_.doWhile([&] {
      const Val lanes = isUniform ? mask : again.get();
      again.set(builder_.integer(1, 0));
      emitNode(header, lanes);
      return isUniform ? again.get() : anyLane(again.get());
    });
  }

  /// Whether running a node for no lanes is harmless, and cheaper than a branch that may
  /// mispredict.
  bool isWorthSpeculating(NodeId id) const {
    constexpr size_t fewInstructions = 6;
    const ir::Block& block = function_.blocks[structure_[id].block];
    if (!structure_[id].children.empty() || block.terminator().op != Op::Jump) return false;
    const NodeId next = structure_.nodeOf(block.successors[0]);
    if (structure_[next].isHeader && divergence_.isWhole(next)) return false; // It would go round.
    return block.instructions.size() <= fewInstructions &&
           std::all_of(block.instructions.begin(), block.instructions.end() - 1,
                       [](const Instruction& instruction) {
                         return instruction.op == Op::Phi ||
                                (isPure(instruction.op) &&
                                 info(instruction.op).family != ir::Family::Transcendental);
                       });
  }

  void emitChild(NodeId id, Val parentMask) {
    if (divergence_.isTotal(id)) return emitNode(id, parentMask);
    const Val arrived = arrivals_[id].get();
    const bool isWhole = divergence_.isWhole(id);
    if (!isWhole && isWorthSpeculating(id)) return emitNode(id, arrived);
    builder_.ifThen(isWhole ? arrived : anyLane(arrived), [&] {
      const Values::Scope scope(values_);
      emitNode(id, isWhole ? parentMask : arrived);
    });
  }

  void emitBlock(BlockId id, Val mask) {
    const ir::Block& block = function_.blocks[id];
    for (const Instruction& instruction : block.instructions) {
      if (instruction.op == Op::Phi)
        values_.define(instruction.result(), asInteger(phis_[instruction.result().id].get()), mask);
      else if (!isTerminator(instruction.op))
        emitInstruction(group_, values_, instruction, mask, hooks_);
    }
    const Instruction& terminator = block.terminator();
    if (terminator.op == Op::Suspend) hooks_.suspend(terminator.index, mask);
    if (terminator.op == Op::Jump) emitEdge(id, block.successors[0], mask, builder_.integer(1, 1));
    if (terminator.op != Op::Branch) return;

    const Val condition = values_.narrowest(terminator.sources[0]);
    emitEdge(id, block.successors[0], mask, condition);
    emitEdge(id, block.successors[1], mask, ~condition);
  }

  /// Records that the lanes of `mask` for which `condition` holds take an edge. No branch is
  /// emitted here: each node tests its own record.
  void emitEdge(BlockId from, BlockId to, Val mask, Val condition) {
    const size_t edge = function_.predecessorIndex(from, to);
    for (const Instruction& phi : phisOf(function_.blocks[to])) {
      const Variable& variable = phis_[phi.result().id];
      const Val value = values_.isUniform(phi.result())
                            ? bitcast(values_.scalar(phi.sources[edge]), variable.type())
                            : values_.vector(phi.sources[edge]);
      // Of coherent edges, the one that is taken is the last to be reached.
      variable.set(divergence_.isCoherent(to) ? value
                                              : select(mask & condition, value, variable.get()));
    }
    const NodeId target =
        structure_.isBackEdge(from, to) ? structure_.nodeOf(to) : structure_.entryOf(to);
    const Variable& arrivals = arrivals_[target];
    if (!arrivals) return;
    if (!divergence_.isWhole(target))
      arrivals.set(arrivals.get() | (mask & condition));
    else
      arrivals.set(condition);
  }

  const Group& group_;
  Builder& builder_;
  const ir::Function& function_;
  const Divergence& divergence_;
  const Structure& structure_;
  const RegionHooks& hooks_;
  Values values_;
  std::vector<Variable> arrivals_; ///< By node; for a header, of the back edge.
  std::vector<Variable> phis_;     ///< By value.
};

} // namespace

void emitRegion(const Group& group, const ir::Function& region, const Divergence& divergence,
                Val mask, const RegionHooks& hooks) {
  RegionEmitter(group, region, divergence, hooks).emitNode(0, mask);
}

} // namespace heddle::jit
