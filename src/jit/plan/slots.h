#pragma once

#include "jit/plan/partition.h"
#include "jit/runtime/tables.h"

namespace heddle::jit {

/// What decides how the values of a function get from one region to another.
struct Crossing {
  const Partition& partition;
  const Divergence& group;
  const Divergence* block = nullptr; ///< Over the whole block; null in the warp form.

  Slot::Kind kindOf(ir::Value value) const {
    if (!block) return Slot::Lane;
    return block->isUniform(value)  ? Slot::Block
           : group.isUniform(value) ? Slot::Group
                                    : Slot::Lane;
  }
};

/// Computes values again in each region that uses them, where that is scalar work and keeps their
/// shape. Thread ids and most addresses are like that.
void rematerialise(ir::Function& function, const Crossing& crossing);

struct SlotAssignment {
  /// By region: the values that are live on entry, its phis included.
  std::vector<std::vector<ir::Value>> live;
  std::vector<uint32_t> slotOf; ///< By value, for those.
};

/// Gives each value that is live at a region's entry a slot, appending to `slots`. Values that are
/// never live at the same entry share one, above all a phi and its sources.
SlotAssignment assignSlots(const ir::Function& function, const Crossing& crossing,
                           std::vector<Slot>& slots);

} // namespace heddle::jit
