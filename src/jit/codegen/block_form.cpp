#include "jit/codegen/forms.h"
#include "jit/codegen/region.h"
#include "jit/plan/rewrite.h"

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

class BlockFormEmitter {
public:
  explicit BlockFormEmitter(Unit& unit)
      : unit_(unit), builder_(unit.builder), plan_(unit.plan), tables_(plan_.tables) {}

  void emit() {
    const Vals parameters = builder_.beginFunction(
        blockFunctionName, {}, std::array{HostType::pointer(), HostType::integer(64)});
    context_ = parameters[0];
    for (const Slot& slot : tables_.slots)
      blockSlots_.push_back(
          slot.kind == Slot::Block ? Variable(builder_, HostType::integer(slot.bits)) : Variable());
    if (plan_.hasLeavers)
      alive_ = builder_.allocate(HostType::integer(64), plan_.geometry().groups());

    std::array<Variable, 3> coordinates;
    for (unsigned axis = 0; axis < 3; ++axis)
      coordinates[axis] =
          Variable(builder_.load(HostType::integer(32), coordinateAddress(axis), contextAccess));
    const Variable remaining(parameters[1]);
    builder_.doWhile([&] {
      for (unsigned axis = 0; axis < 3; ++axis) block_[axis] = coordinates[axis].get();
      emitRegions();
      advance(coordinates, 0);
      remaining.set(remaining.get() - 1);
      return notEqual(remaining.get(), builder_.integer(64, 0));
    });
    builder_.returnFromFunction();
  }

private:
  static constexpr Access contextAccess{.alignment = 4, .aliasClass = AliasClass::Context};

  Val specialAddress(ir::SpecialRegister first, unsigned axis) const {
    return builder_.offset(context_,
                           offsetof(Context, special) + sizeof(uint64_t) * (asMode(first) + axis));
  }
  Val coordinateAddress(unsigned axis) const {
    return specialAddress(ir::SpecialRegister::BlockX, axis);
  }

  /// Steps to the next block. The context follows, so that the runtime can name the block.
  void advance(const std::array<Variable, 3>& coordinates, unsigned axis) {
    coordinates[axis].set(block_[axis] + 1);
    if (axis < 2) {
      const Val size =
          builder_.load(HostType::integer(32), specialAddress(ir::SpecialRegister::GridSizeX, axis),
                        contextAccess);
      builder_.ifThen(
          equal(coordinates[axis].get(), size),
          [&] {
            coordinates[axis].set(size.like(0));
            advance(coordinates, axis + 1);
          },
          Likelihood::Unlikely);
    }
    builder_.store(coordinates[axis].get(), coordinateAddress(axis), contextAccess);
  }

  void emitRegions() {
    for (const Variable& slot : blockSlots_)
      if (slot) slot.set(builder_.undefined(slot.type()));
    for (size_t region = 0; region < plan_.regions.size(); ++region)
      labels_.push_back(builder_.newLabel());
    done_ = builder_.newLabel();
    builder_.jump(labels_[0]);
    for (size_t region = 0; region < plan_.regions.size(); ++region) {
      builder_.continueAt(labels_[region]);
      emitRegionLoop(plan_.regions[region], region == 0);
    }
    builder_.continueAt(done_);
  }

  /// Whether every group would do the same, as in the step of a loop around barriers.
  bool isSameInAllGroups(const ir::Function& region) const {
    return !anyInstruction(region, [&](const Instruction& instruction) {
      if (instruction.op == Op::SlotLoad || instruction.op == Op::SlotStore)
        return !blockSlots_[instruction.index];
      if (instruction.op == Op::Load) return instruction.space != ir::Space::Param;
      return instruction.op == Op::ThreadIndex ||
             !(isPure(instruction.op) || isTerminator(instruction.op) || instruction.op == Op::Phi);
    });
  }

  void emitRegionLoop(const ir::Function& region, bool isFirst) {
    std::map<uint32_t, Val> slotValues;
    std::vector<Label> targets;
    std::map<uint32_t, size_t> targetOf; // By exit.
    auto addTarget = [&](Label label) {
      const size_t position = std::ranges::find(targets, label) - targets.begin();
      if (position == targets.size()) targets.push_back(label);
      return position;
    };
    if (anyInstruction(region,
                       [](const Instruction& instruction) { return instruction.op == Op::Exit; }))
      addTarget(done_);
    for (const ir::Block& block : region.blocks) {
      for (const Instruction& instruction : block.instructions) {
        if (instruction.op == Op::Suspend)
          targetOf[instruction.index] = addTarget(labels_[tables_.exits[instruction.index].region]);
        if (instruction.op == Op::SlotCount)
          blockSlots_[instruction.index].set(builder_.integer(32, 0));
        if (instruction.op == Op::SlotLoad && blockSlots_[instruction.index])
          slotValues[instruction.index] = blockSlots_[instruction.index].get();
      }
    }

    const Variable next(builder_.integer(32, 0));
    const Variable staying(builder_, HostType::integer(1, plan_.geometry().lanes));
    const RegionHooks hooks{
        .suspend =
            [&](uint32_t exit, Val mask) {
              next.set(builder_.integer(32, static_cast<int64_t>(targetOf.at(exit))));
              staying.set(staying.get() | mask);
            },
        .blockSlotValue = [&](uint32_t slot) { return slotValues.at(slot); },
        .blockSlot = [&](uint32_t slot) -> const Variable& { return blockSlots_[slot]; }};
    const bool runsOnce = isSameInAllGroups(region) && !(isFirst && alive_);
    const bool tracksLeavers = alive_ && !runsOnce;
    const Divergence divergence(region, plan_.question());

    const Variable index(builder_.integer(32, 0));
    builder_.doWhile([&] {
      Group group(unit_, context_, index.get());
      group.block = block_;
      const Val record = tracksLeavers
                             ? builder_.offset(alive_, resize(group.index, 64) * sizeof(uint64_t))
                             : Val{};
      const Val mask =
          record && !isFirst
              ? group.maskFrom(builder_.load(HostType::integer(group.lanes), record, contextAccess))
              : group.fullMask();
      staying.set(builder_.integer(1, 0));
      builder_.ifThen(anyLane(mask), [&] { emitRegion(group, region, divergence, mask, hooks); });
      if (record) builder_.store(maskBits(staying.get()), record, contextAccess);
      index.set(group.index + 1);
      return runsOnce ? builder_.integer(1, 0)
                      : less(index.get(), group.index.like(plan_.geometry().groups()));
    });
    if (targets.empty())
      builder_.unreachable();
    else
      builder_.jumpTable(next.get(), targets);
  }

  Unit& unit_;
  Builder& builder_;
  const Plan& plan_;
  const Tables& tables_;
  Val context_;
  Val alive_; ///< If threads may exit early: the mask of those left in each group.
  std::array<Val, 3> block_;
  std::vector<Variable> blockSlots_;
  std::vector<Label> labels_;
  Label done_ = nullptr;
};

} // namespace

void emitBlockForm(Unit& unit) { BlockFormEmitter(unit).emit(); }

} // namespace heddle::jit
