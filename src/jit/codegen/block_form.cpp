#include "jit/codegen/forms.h"
#include "jit/codegen/region.h"
#include "jit/plan/rewrite.h"

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

constexpr Access contextAccess{.alignment = 4, .aliasClass = AliasClass::Context};
constexpr HostType word{HostType::Integer, 32};

/// What lasts from one region of a block to the next.
struct Frame {
  Val context;
  Val alive; ///< If threads may exit early: the mask of those left in each group.
  std::vector<Variable> blockSlots;
  std::array<Val, 3> block;
  Vals rooms;
};

/// The regions that may follow `region`. The number of regions stands for the end of the block.
std::vector<uint32_t> successorsOf(const ir::Function& region, const Plan& plan) {
  std::vector<uint32_t> successors;
  if (anyInstruction(region, [](const Instruction& i) { return i.op == Op::Exit; }))
    successors.push_back(plan.regions.size());
  for (const ir::Block& block : region.blocks) {
    if (block.terminator().op != Op::Suspend) continue;
    const uint32_t next = plan.tables.exits[block.terminator().index].region;
    if (std::ranges::count(successors, next) == 0) successors.push_back(next);
  }
  return successors;
}

/// Whether every group would do the same, as in the step of a loop around barriers.
bool isSameInAllGroups(const ir::Function& region, const Frame& frame) {
  return !anyInstruction(region, [&](const Instruction& instruction) {
    if (instruction.op == Op::SlotLoad || instruction.op == Op::SlotStore)
      return !frame.blockSlots[instruction.index];
    if (instruction.op == Op::Load) return instruction.space != ir::Space::Param;
    return instruction.op == Op::ThreadIndex ||
           !(isPure(instruction.op) || isTerminator(instruction.op) || instruction.op == Op::Phi);
  });
}

/// Runs a region for each group. Gives the position of the next among its successors.
Val emitRegionLoop(Unit& unit, size_t number, const Frame& frame) {
  const Plan& plan = unit.plan;
  const ir::Function& region = plan.regions[number];
  Builder& builder = frame.context.builder();
  std::map<uint32_t, Val> slotValues;
  for (const ir::Block& block : region.blocks) {
    for (const Instruction& instruction : block.instructions) {
      if (instruction.op == Op::SlotCount)
        frame.blockSlots[instruction.index].set(builder.integer(32, 0));
      if (instruction.op == Op::SlotLoad && frame.blockSlots[instruction.index])
        slotValues[instruction.index] = frame.blockSlots[instruction.index].get();
    }
  }

  const std::vector<uint32_t> successors = successorsOf(region, plan);
  const Variable next(builder.integer(32, 0));
  const Variable staying(builder, HostType::integer(1, plan.geometry().lanes));
  const RegionHooks hooks{
      .suspend =
          [&](uint32_t exit, Val mask) {
            const auto found = std::ranges::find(successors, plan.tables.exits[exit].region);
            next.set(builder.integer(32, found - successors.begin()));
            staying.set(staying.get() | mask);
          },
      .blockSlotValue = [&](uint32_t slot) { return slotValues.at(slot); },
      .blockSlot = [&](uint32_t slot) -> const Variable& { return frame.blockSlots[slot]; }};
  const bool isFirst = number == 0;
  const bool runsOnce = isSameInAllGroups(region, frame) && !(isFirst && frame.alive);
  const bool tracksLeavers = frame.alive && !runsOnce;
  const Divergence divergence(region, plan.question());

  const Variable index(builder.integer(32, 0));
  builder.doWhile([&] {
    Group group(unit, frame.context, index.get());
    group.block = frame.block;
    group.rooms = frame.rooms;
    const Val record = tracksLeavers
                           ? builder.offset(frame.alive, resize(group.index, 64) * sizeof(uint64_t))
                           : Val{};
    const Val mask =
        record && !isFirst
            ? group.maskFrom(builder.load(HostType::integer(group.lanes), record, contextAccess))
            : group.fullMask();
    staying.set(builder.integer(1, 0));
    builder.ifThen(anyLane(mask), [&] { emitRegion(group, region, divergence, mask, hooks); });
    if (record) builder.store(maskBits(staying.get()), record, contextAccess);
    index.set(group.index + 1);
    return runsOnce ? builder.integer(1, 0)
                    : less(index.get(), group.index.like(plan.geometry().groups()));
  });
  return next.get();
}

/// The function that runs blocks. In a kernel of several modules, it calls a function for each
/// region, and the frame is in memory: a word for each slot, and then one for each group.
class BlockDriver {
public:
  explicit BlockDriver(Unit& unit)
      : unit_(unit), builder_(unit.builders.back()), plan_(unit.plan) {}

  void emit() {
    const Vals parameters = builder_.beginFunction(
        blockFunctionName, {}, std::array{HostType::pointer(), HostType::integer(64)});
    const size_t words = plan_.tables.slots.size() + plan_.geometry().groups();
    memory_ = builder_.allocate(HostType::integer(64), words + 1);
    frame_ = frameAt(parameters[0], memory_);

    std::array<Variable, 3> coordinates;
    for (unsigned axis = 0; axis < 3; ++axis)
      coordinates[axis] = Variable(builder_.load(word, coordinateAddress(axis), contextAccess));
    const Variable remaining(parameters[1]);
    builder_.doWhile([&] {
      for (unsigned axis = 0; axis < 3; ++axis) frame_.block[axis] = coordinates[axis].get();
      emitRegions();
      advance(coordinates, 0);
      remaining.set(remaining.get() - 1);
      return notEqual(remaining.get(), builder_.integer(64, 0));
    });
    builder_.returnFromFunction();
  }

private:
  bool isSplit() const { return unit_.builders.size() > 1; }

  Frame frameAt(Val context, Val memory) const {
    Builder& builder = context.builder();
    auto wordAt = [&](size_t index) {
      return builder.offset(memory, static_cast<int64_t>(index * sizeof(uint64_t)));
    };
    Frame frame{.context = context};
    for (const Slot& slot : plan_.tables.slots) {
      const HostType type = HostType::integer(slot.bits);
      frame.blockSlots.push_back(slot.kind != Slot::Block ? Variable()
                                 : isSplit() ? Variable(wordAt(frame.blockSlots.size()), type)
                                             : Variable(builder, type));
    }
    for (size_t index = 0; index < Context::mostRooms && plan_.geometry().lanes == 1; ++index)
      frame.rooms.push_back(builder.load(
          HostType::integer(64),
          builder.offset(context,
                         static_cast<int64_t>(offsetof(Context, rooms) + sizeof(uint64_t) * index)),
          contextAccess));
    if (plan_.hasLeavers) frame.alive = wordAt(frame.blockSlots.size());
    return frame;
  }

  Val specialAddress(ir::SpecialRegister first, unsigned axis) const {
    return builder_.offset(frame_.context,
                           offsetof(Context, special) + sizeof(uint64_t) * (asMode(first) + axis));
  }
  Val coordinateAddress(unsigned axis) const {
    return specialAddress(ir::SpecialRegister::BlockX, axis);
  }

  /// Steps to the next block. The context follows, so that the runtime can name the block.
  void advance(const std::array<Variable, 3>& coordinates, unsigned axis) {
    coordinates[axis].set(frame_.block[axis] + 1);
    if (axis < 2) {
      const Val size =
          builder_.load(word, specialAddress(ir::SpecialRegister::GridSizeX, axis), contextAccess);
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
    for (const Variable& slot : frame_.blockSlots)
      if (slot) slot.set(builder_.undefined(slot.type()));
    std::vector<Label> labels(plan_.regions.size() + 1);
    std::ranges::generate(labels, [&] { return builder_.newLabel(); });
    builder_.jump(labels[0]);
    for (size_t region = 0; region < plan_.regions.size(); ++region) {
      builder_.continueAt(labels[region]);
      const Val next = isSplit() ? callRegion(region) : emitRegionLoop(unit_, region, frame_);
      std::vector<Label> targets;
      for (const uint32_t successor : successorsOf(plan_.regions[region], plan_))
        targets.push_back(labels[successor]);
      targets.empty() ? builder_.unreachable() : builder_.jumpTable(next, targets);
    }
    builder_.continueAt(labels.back());
  }

  Val callRegion(size_t region) {
    Builder& own = unit_.builderOf(region);
    const std::string name = regionFunctionName(region);
    const Vals parameters =
        own.beginFunction(name, word, std::array{HostType::pointer(), HostType::pointer()});
    own.returnFromFunction(emitRegionLoop(unit_, region, frameAt(parameters[0], parameters[1])));
    return builder_.call(name, word, {frame_.context, memory_});
  }

  Unit& unit_;
  Builder& builder_;
  const Plan& plan_;
  Val memory_;
  Frame frame_;
};

} // namespace

void emitBlockForm(Unit& unit) {
  // Among several modules, the driver's comes last.
  if (unit.builders.size() > 1) unit.builders.emplace_back();
  BlockDriver(unit).emit();
}

} // namespace heddle::jit
