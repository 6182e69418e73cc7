#include "jit/codegen/memory.h"
#include "jit/codegen/region.h"
#include "jit/plan/waits.h"
#include "support/error.h"

namespace heddle::jit {

using ir::Family;
using ir::Instruction;
using ir::Op;

namespace {

Vals emitNative(const Group& group, Values& values, const Instruction& instruction, Val mask) {
  unsigned row = 0;
  for (const ir::Value source : instruction.sources)
    group.storeScratch(row++, resize(values.vector(source), 64));
  group.call(service::native, instruction, {}, mask, Builder::CallKind::Plain);
  Vals results;
  for (const ir::Value result : instruction.results)
    results.push_back(resize(group.loadScratch(row++, HostType::integer(64, group.lanes)),
                             values.function().bits(result)));
  return results;
}

Vals emitCollective(const Group& group, Values& values, const Instruction& instruction, Val mask) {
  Vals sources;
  for (const ir::Value source : instruction.sources) sources.push_back(values.narrowest(source));
  if (info(instruction.op).family == Family::Matrix) return emitMatrix(instruction, sources, mask);
  if (instruction.detail == acrossPaths)
    mask = group.maskFrom(group.field(offsetof(Context, released), HostType::integer(32)));
  return emitWarp(instruction, sources, mask);
}

Vals emitSlotOp(const Group& group, Values& values, const Instruction& instruction, Val mask,
                const RegionHooks& hooks) {
  const Slot& slot = group.plan.tables.slots[instruction.index];
  if (instruction.op == Op::SlotLoad)
    return {slot.kind == Slot::Block ? hooks.blockSlotValue(instruction.index)
                                     : group.loadSlot(slot)};
  const ir::Value source = instruction.sources[0];
  if (instruction.op == Op::SlotCount) {
    const Variable& count = hooks.blockSlot(instruction.index);
    count.set(count.get() + countLanes(mask & values.vector(source)));
  } else if (slot.kind == Slot::Block) {
    hooks.blockSlot(instruction.index).set(firstActive(values.narrowest(source), mask));
  } else {
    group.storeSlot(slot,
                    slot.kind == Slot::Lane ? values.vector(source)
                                            : firstActive(values.narrowest(source), mask),
                    mask);
  }
  return {};
}

Vals emitEffect(const Group& group, Values& values, const Instruction& instruction, Val mask,
                const RegionHooks& hooks) {
  switch (instruction.op) {
  case Op::Load:
  case Op::Store: return emitLoadOrStore(group, values, instruction, mask);
  case Op::Atomic: return emitAtomic(group, values, instruction, mask);
  case Op::Fence:
    // The host keeps every other order by itself, and one thread runs the whole block.
    group.builder.fence(instruction.order == ir::Order::Sequential &&
                        instruction.scope != ir::Scope::Block);
    return {};
  case Op::Prefetch: emitPrefetch(group, values, instruction); return {};
  case Op::Sleep: return {};
  case Op::SlotLoad:
  case Op::SlotStore:
  case Op::SlotCount: return emitSlotOp(group, values, instruction, mask, hooks);
  case Op::HostCall:
  case Op::Probe:
  case Op::Clock:
  case Op::Trap: return emitNative(group, values, instruction, mask);
  default: break;
  }
  switch (info(instruction.op).family) {
  case Family::Warp:
  case Family::Matrix: return emitCollective(group, values, instruction, mask);
  case Family::Async:
  case Family::Texture: return emitNative(group, values, instruction, mask);
  default:
    fail("PTX line {}: the JIT has no code for {}", instruction.location.ptxLine,
         info(instruction.op).name);
  }
}

} // namespace

void emitInstruction(const Group& group, Values& values, const Instruction& instruction, Val mask,
                     const RegionHooks& hooks) {
  if (isPure(instruction.op)) return values.emitPure(instruction, mask);
  if (instruction.guard) mask = values.scalar(instruction.guard);
  const Vals results = emitEffect(group, values, instruction, mask, hooks);
  for (size_t index = 0; index < instruction.results.size(); ++index)
    values.define(instruction.results[index], results[index], mask);
}

} // namespace heddle::jit
