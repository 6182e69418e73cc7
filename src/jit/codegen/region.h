#pragma once

#include "jit/codegen/values.h"

namespace heddle::jit {

/// What a form's driver does for the code of a region.
struct RegionHooks {
  /// The lanes of `mask`, at least one, leave by an exit. The others that came in have ended.
  std::function<void(uint32_t exit, Val mask)> suspend;
  /// For a `Slot::Block`: its value when the region began, and where its next one goes.
  std::function<Val(uint32_t slot)> blockSlotValue;
  std::function<const Variable&(uint32_t slot)> blockSlot;
};

/// Emits a region for the lanes of `mask`, at least one. Uniform branches stay branches; the sides
/// of a divergent one run in turn under masks, and a side that no lane takes is skipped.
void emitRegion(const Group& group, const ir::Function& region, const Divergence& divergence,
                Val mask, const RegionHooks& hooks);

/// Emits one instruction that is neither a phi nor a terminator, and defines its results.
void emitInstruction(const Group& group, Values& values, const ir::Instruction& instruction,
                     Val mask, const RegionHooks& hooks);

} // namespace heddle::jit
