#include "jit/plan/regions.h"

#include "ir/analysis/definitions.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "jit/plan/lower.h"
#include "jit/plan/rewrite.h"

#include <unordered_map>

namespace heddle::jit {

using ir::BlockId;
using ir::Builder;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

Exit::Kind exitKind(const Instruction& suspension) {
  switch (suspension.op) {
  case Op::Pause: return Exit::Pause;
  case Op::Yield: return std::array{Exit::Poll, Exit::Spin, Exit::Jump}[suspension.mode];
  case Op::Rendezvous: return suspension.sources.size() > 1 ? Exit::Exchange : Exit::WarpSync;
  case Op::ClusterArrive: return Exit::ClusterArrive;
  case Op::ClusterWait: return Exit::ClusterWait;
  case Op::Call: return Exit::Call;
  case Op::CallIndirect: return Exit::CallIndirect;
  case Op::Return: return Exit::Return;
  default: break;
  }
  const auto mode = suspension.modeAs<ir::BarrierMode>();
  if (mode == ir::BarrierMode::Count) return Exit::CountingBarrier;
  return mode == ir::BarrierMode::Arrive ? Exit::Arrive : Exit::Barrier;
}

/// Copies one region into a function of its own.
class Cutter {
public:
  Cutter(const ir::Function& function, const Crossing& crossing, const SlotAssignment& assignment,
         Plan& plan)
      : function_(function), crossing_(crossing), partition_(crossing.partition),
        assignment_(assignment), plan_(plan), definitions_(function),
        firstRegion_(plan.regions.size()), copyOf_(function.valueCount()),
        blockCopy_(function.blocks.size()) {}

  ir::Function cut(uint32_t region) {
    region_ = region;
    out_ = {};
    preloaded_.clear();
    const std::vector<BlockId>& blocks = partition_.regions()[region];
    for (const BlockId block : blocks) blockCopy_[block] = out_.newBlock();
    for (const BlockId block : blocks) copyBlock(block);
    for (const BlockId block : blocks) {
      if (block == blocks.front()) continue;
      for (const BlockId previous : function_.blocks[block].predecessors)
        out_.blocks[blockCopy_[block]].predecessors.push_back(blockCopy_[previous]);
      size_t position = 0;
      for (Instruction& phi : phisOf(out_.blocks[blockCopy_[block]])) {
        for (const BlockId previous : function_.blocks[block].predecessors)
          phi.sources.push_back(edgeValues_.at({previous, block})[position]);
        ++position;
      }
    }
    edgeValues_.clear();
    ir::removeDeadCode(out_);
    ir::normaliseLoops(out_);
    ir::closeLoops(out_);
    return std::move(out_);
  }

private:
  /// Whether the value is in its slot when the region starts.
  bool arrives(Value value) const {
    if (function_.isConstant(value)) return false;
    const BlockId block = definitions_.blockOf(value);
    return partition_.regionOf(block) != region_ ||
           (partition_.isEntry(block) && definitions_.of(value)->op == Op::Phi);
  }

  Shape shapeInSlot(Value value) const {
    Shape shape = crossing_.group.shape(value).asVector(function_.bits(value) > 1);
    if (crossing_.kindOf(value) == Slot::Lane) return shape;
    shape = shape.asVector(false);
    shape.kind = Shape::Uniform;
    return shape;
  }

  Value load(Builder& builder, Value value) {
    const ir::Operation operation{.op = Op::SlotLoad,
                                  .index = assignment_.slotOf[value.id],
                                  .detail = plan_.slotShapes.size()};
    plan_.slotShapes.push_back(shapeInSlot(value));
    return builder.compute(operation, function_.bits(value), {});
  }

  Value use(Builder& builder, Value value) {
    if (const auto contents = function_.constantOf(value))
      return out_.constant(function_.bits(value), *contents);
    if (!arrives(value)) return copy(value);
    if (const auto found = preloaded_.find(value.id); found != preloaded_.end())
      return found->second;
    // Vectors are loaded where they are used, which keeps them out of registers until then.
    Value& loaded = loadedInBlock_[value.id];
    return loaded ? loaded : loaded = load(builder, value);
  }

  Value copy(Value value) {
    if (!copyOf_[value.id]) copyOf_[value.id] = out_.newValue(function_.bits(value));
    return copyOf_[value.id];
  }

  std::vector<Value> phiSources(Builder& builder, BlockId from, BlockId to) {
    std::vector<Value> values;
    const size_t edge = function_.predecessorIndex(from, to);
    for (const Instruction& phi : phisOf(function_.blocks[to])) {
      values.push_back(use(builder, phi.sources[edge]));
    }
    return values;
  }

  void copyBlock(BlockId id) {
    const ir::Block& block = function_.blocks[id];
    std::vector<Instruction> instructions;
    Builder builder(out_, instructions);
    loadedInBlock_.clear();
    if (partition_.isEntry(id))
      for (const Value value : assignment_.live[region_])
        if (shapeInSlot(value).hasStrides()) preloaded_[value.id] = load(builder, value);

    for (const Instruction& original : block.instructions) {
      builder.location = original.location;
      if (suspends(original) || (original.op == Op::Phi && partition_.isEntry(id))) continue;
      Instruction instruction = original;
      if (instruction.op == Op::Phi || instruction.op == Op::Return) instruction.sources.clear();
      instruction.forEachUse([&](Value& source) { source = use(builder, source); });
      for (Value& result : instruction.results) result = copy(result);
      if (instruction.op == Op::Return) instruction = suspendBy(describeExit(&original));
      if (isTerminator(instruction.op))
        for (const BlockId next : block.successors)
          if (!partition_.isEntry(next)) edgeValues_[{id, next}] = phiSources(builder, id, next);
      instructions.push_back(std::move(instruction));
    }
    out_.blocks[blockCopy_[id]].instructions = std::move(instructions);

    for (const BlockId next : block.successors) {
      if (partition_.isEntry(next))
        out_.addEdge(blockCopy_[id], leave(id, next));
      else
        out_.blocks[blockCopy_[id]].successors.push_back(blockCopy_[next]);
    }
  }

  Exit describeExit(const Instruction* suspension) const {
    if (!suspension) return {};
    Exit exit{.kind = exitKind(*suspension),
              .callee = suspension->index,
              .operandCount = static_cast<uint32_t>(suspension->sources.size()),
              .location = suspension->location};
    for (size_t index = 0; index < std::min(suspension->sources.size(), exit.constants.size());
         ++index)
      exit.constants[index] = function_.constantOf(suspension->sources[index]);
    return exit;
  }

  Instruction suspendBy(const Exit& exit) {
    plan_.tables.exits.push_back(exit);
    return {{.op = Op::Suspend, .index = static_cast<uint32_t>(plan_.tables.exits.size() - 1)}};
  }

  /// A block that stores what the region at `to` needs, and leaves for it.
  BlockId leave(BlockId from, BlockId to) {
    const uint32_t target = partition_.regionOf(to);
    std::vector<Instruction> instructions;
    Builder builder(out_, instructions);
    const auto loadedBefore = loadedInBlock_;
    // All loads come first, since the stores may reuse their slots.
    std::vector<std::pair<uint32_t, Value>> stores;
    for (const Value value : assignment_.live[target]) {
      Value source = value;
      if (definitions_.blockOf(value) == to)
        source = definitions_.of(value)->sources[function_.predecessorIndex(from, to)];
      const uint32_t slot = assignment_.slotOf[value.id];
      if (!arrives(source) || assignment_.slotOf[source.id] != slot)
        stores.emplace_back(slot, use(builder, source));
    }
    for (const auto& [slot, value] : stores)
      builder.append({.op = Op::SlotStore, .index = slot}, {}, {value});
    loadedInBlock_ = loadedBefore;

    const Instruction* suspension = suspensionOf(function_.blocks[from]);
    Exit exit = describeExit(suspension);
    exit.region = firstRegion_ + target;
    if (suspension && isCall(*suspension)) {
      exit.firstSaved = plan_.tables.savedSlots.size();
      exit.savedCount = assignment_.live[target].size();
      for (const Value value : assignment_.live[target])
        plan_.tables.savedSlots.push_back(assignment_.slotOf[value.id]);
    }
    instructions.push_back(suspendBy(exit));
    const BlockId block = out_.newBlock();
    out_.blocks[block].instructions = std::move(instructions);
    return block;
  }

  const ir::Function& function_;
  const Crossing& crossing_;
  const Partition& partition_;
  const SlotAssignment& assignment_;
  Plan& plan_;
  const ir::Definitions definitions_;
  const uint32_t firstRegion_;
  std::vector<Value> copyOf_;
  std::vector<BlockId> blockCopy_;

  uint32_t region_ = 0;
  ir::Function out_;
  std::unordered_map<uint32_t, Value> preloaded_, loadedInBlock_;
  std::map<std::pair<BlockId, BlockId>, std::vector<Value>> edgeValues_;
};

} // namespace

void passOperandsInSlots(ir::Function& function, Plan& plan) {
  std::vector<Slot>& slots = plan.tables.slots;
  const bool isWarpForm = plan.tables.layout.isWarpForm;
  auto operandSlot = [&](size_t position) {
    const auto slot = static_cast<uint32_t>(transfer_slot::operands + position);
    slots.resize(std::max<size_t>(slots.size(), slot + 1));
    return slot;
  };
  if (isWarpForm) operandSlot(0);

  // What each block receives from the suspension before it, and the entry from the caller.
  std::vector<std::vector<Value>> received(function.blocks.size());
  received[0] = std::exchange(function.parameters, {});
  std::vector<uint32_t> countSlot(function.blocks.size());
  BlockId block = 0;
  rewrite(function, [&](Builder& builder, Instruction& instruction) {
    const BlockId current = isTerminator(instruction.op) ? block++ : block;
    if (!suspends(instruction) && instruction.op != Op::Return) return false;
    if (!instruction.results.empty()) {
      const BlockId next = function.blocks[current].successors[0];
      received[next] = std::exchange(instruction.results, {});
      if (!isWarpForm) {
        countSlot[next] = slots.size();
        slots.push_back({.kind = Slot::Block, .bits = 32});
        builder.append({.op = Op::SlotCount, .index = countSlot[next]}, {},
                       {instruction.sources[2]});
      }
    }
    if (instruction.op == Op::CallIndirect)
      std::ranges::rotate(instruction.sources, instruction.sources.begin() + 1);
    const size_t mayBeConstant = instruction.op == Op::Barrier      ? 2
                                 : instruction.op == Op::Rendezvous ? 1
                                                                    : 0;
    for (size_t position = 0; isWarpForm && position < instruction.sources.size(); ++position) {
      const Value source = instruction.sources[position];
      if (position >= mayBeConstant || !function.isConstant(source))
        builder.append({.op = Op::SlotStore, .index = operandSlot(position)}, {},
                       {builder.resize(source, 64)});
    }
    return false;
  });

  for (block = 0; block < function.blocks.size(); ++block) {
    std::vector<Instruction> prologue;
    Builder builder(function, prologue);
    for (size_t position = 0; position < received[block].size(); ++position) {
      const Value value = received[block][position];
      if (!isWarpForm) {
        builder.append({.op = Op::SlotLoad, .index = countSlot[block], .detail = UniformCount},
                       {value}, {});
        continue;
      }
      const ir::Operation load{
          .op = Op::SlotLoad, .index = operandSlot(position), .detail = VaryingWord};
      define(builder, value, builder.resize(builder.compute(load, 64, {}), function.bits(value)));
    }
    prepend(function.blocks[block], std::move(prologue));
  }
}

void cutRegions(ir::Function& function, const Crossing& crossing, Plan& plan) {
  rematerialise(function, crossing);
  const SlotAssignment assignment = assignSlots(function, crossing, plan.tables.slots);
  Cutter cutter(function, crossing, assignment, plan);
  for (uint32_t region = 0; region < crossing.partition.regions().size(); ++region)
    plan.regions.push_back(cutter.cut(region));
}

} // namespace heddle::jit
