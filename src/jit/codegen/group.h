#pragma once

#include "jit/llvm/builder.h"
#include "jit/plan/plan.h"
#include "jit/runtime/context.h"

#include <deque>
#include <map>

namespace heddle::jit {

/// What all the code of one kernel shares while it is built.
struct Unit {
  /// Deals the regions out among at most `mostModules` modules, which compile side by side.
  Unit(Plan plan, unsigned mostModules);

  Builder& builderOf(size_t region) { return builders[moduleOf[region]]; }

  std::deque<Builder> builders;
  std::vector<size_t> moduleOf; ///< By region.
  Plan plan;                    ///< Its tables gain the sites.
  /// Accesses that derive from one pointer share a `CheckedRange`.
  std::map<std::tuple<ir::Op, uint32_t, ir::Space, bool, unsigned, unsigned>, uint32_t> ranges;
};

/// The surroundings of the code for one group of lanes: the context, slots and runtime services.
class Group {
public:
  Group(Unit& unit, Val context, Val index)
      : unit(unit), builder(context.builder()), plan(unit.plan), lanes(plan.geometry().lanes),
        context(context), index(index) {}

  Unit& unit;
  Builder& builder;
  const Plan& plan;
  const unsigned lanes;
  const Val context;
  const Val index; ///< In the block.
  /// The block's coordinates, where they change while the code runs.
  std::array<Val, 3> block;
  /// `Context::rooms`, in scalar code.
  std::span<const Val> rooms;

  /// A member of the context that stays fixed while the code runs.
  Val field(size_t offset, HostType type) const;
  Val special(const ir::Operation& operation) const;
  /// Whether the code is being run by `tactic`: false from the start if the plan lacks it.
  Val follows(Tactic tactic) const;
  Val fullMask() const { return builder.integer(1, 1, lanes); }
  Val maskFrom(Val bits) const { return bitcast(resize(bits, lanes), HostType::integer(1, lanes)); }

  /// These two are for slots in memory, so not a block's.
  Val loadSlot(const Slot& slot) const;
  void storeSlot(const Slot& slot, Val value, Val mask) const;

  /// Rows follow each other, so this also reaches those after it.
  Val scratchRow(unsigned row) const;
  /// Entry `lane` of a row of scratch memory, as an array of `type`; by default the first.
  Val loadScratch(unsigned row, HostType type, Val lane = {}) const;
  void storeScratch(unsigned row, Val value, Val lane = {}) const;

  /// Registers `site` with what `instruction` says, and calls a `service`.
  void call(std::string_view service, const ir::Instruction& instruction, Site site, Val mask,
            Builder::CallKind kind) const;

  /// Emits a loop over the lanes of `mask`, which is not empty, in rising order.
  void forEachLane(Val mask, const std::function<void(Val lane)>& body) const;

private:
  Val slotAddress(const Slot& slot) const;
  Val scratchAddress(unsigned row, unsigned bits, Val lane) const;
};

/// The element of `value` in the first or last lane of `mask`, which is not empty.
Val firstActive(Val value, Val mask);
Val lastActive(Val value, Val mask);

} // namespace heddle::jit
