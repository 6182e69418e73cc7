#include "jit/codegen/group.h"

#include "jit/plan/lower.h"
#include "support/error.h"

#include <algorithm>

namespace heddle::jit {

namespace {

constexpr Access slotAccess{.alignment = 8, .aliasClass = AliasClass::Slots};
constexpr Access scratchAccess{.aliasClass = AliasClass::Scratch};

Val countZeros(std::string_view intrinsic, Val bits) {
  Builder& builder = bits.builder();
  return resize(builder.intrinsic(intrinsic, {bits, builder.integer(1, 1)}), 32);
}

} // namespace

Unit::Unit(Plan finished, unsigned mostModules) : plan(std::move(finished)) {
  constexpr size_t worthAThread = 400; // Instructions.
  size_t modules = std::clamp<size_t>(plan.instructionCount / worthAThread, 1,
                                      std::min<size_t>(mostModules, plan.regions.size()));
  // The block form runs quicker as one function.
  if (!plan.tables.layout.isWarpForm && !plan.isLarge()) modules = 1;
  builders.resize(modules);
  std::multimap<size_t, size_t, std::greater<>> largestFirst;
  for (size_t region = 0; region < plan.regions.size(); ++region)
    largestFirst.emplace(compileCost(plan.regions[region]), region);
  std::vector<size_t> loads(modules);
  moduleOf.resize(plan.regions.size());
  for (const auto& [cost, region] : largestFirst) {
    moduleOf[region] = std::ranges::min_element(loads) - loads.begin();
    loads[moduleOf[region]] += cost;
  }
}

Val firstActive(Val value, Val mask) {
  if (value.lanes() == 1 || mask.constant()) return extract(value, 0U);
  return extract(value, countZeros("llvm.cttz", maskBits(mask)));
}

Val lastActive(Val value, Val mask) {
  if (value.lanes() == 1 || mask.constant()) return extract(value, value.lanes() - 1);
  return extract(value, countZeros("llvm.ctlz", maskBits(mask)) ^ (value.lanes() - 1));
}

Val Group::field(size_t offset, HostType type) const {
  return builder.load(type, builder.offset(context, static_cast<int64_t>(offset)),
                      {.alignment = type.bits / 8, .aliasClass = AliasClass::Invariant});
}

Val Group::special(const ir::Operation& operation) const {
  using enum ir::SpecialRegister;
  const auto which = operation.modeAs<ir::SpecialRegister>();
  const unsigned axis = operation.mode - asMode(BlockX);
  if (axis < block.size() && block[axis]) return block[axis];
  const HostType type = HostType::integer(which == GridId ? 64 : 32);
  if (which == Environment)
    return field(offsetof(Context, environment) + sizeof(uint32_t) * operation.index, type);
  return field(offsetof(Context, special) + sizeof(uint64_t) * operation.mode, type);
}

Val Group::follows(Tactic tactic) const {
  if (!plan.tables.layout.tactics.has(tactic)) return builder.integer(1, 0);
  const Val current = field(offsetof(Context, tactic), HostType::integer(8));
  return equal(current, current.like(static_cast<int64_t>(tactic)));
}

Val Group::slotAddress(const Slot& slot) const {
  const Val slots = field(offsetof(Context, slots), HostType::pointer());
  return builder.offset(
      builder.offset(slots, resize(index, 64) * plan.tables.layout.groupSlotBytes), slot.offset);
}

Val Group::loadSlot(const Slot& slot) const {
  if (slot.kind == Slot::Lane && slot.bits == 1)
    return maskFrom(builder.load(HostType::integer(lanes), slotAddress(slot), slotAccess));
  return builder.load(HostType::integer(slot.bits, slot.kind == Slot::Lane ? lanes : 1),
                      slotAddress(slot), slotAccess);
}

void Group::storeSlot(const Slot& slot, Val value, Val mask) const {
  if (slot.kind == Slot::Group)
    builder.store(value, slotAddress(slot), slotAccess);
  else if (slot.bits == 1)
    builder.store(maskBits(select(mask, value, loadSlot(slot))), slotAddress(slot), slotAccess);
  else
    builder.maskedStore(value, slotAddress(slot), mask, slotAccess);
}

Val Group::scratchRow(unsigned row) const {
  if (row >= Context::scratchRows)
    fail("an instruction has more than {} operands", Context::scratchRows);
  return builder.offset(context, offsetof(Context, scratch) + row * sizeof(NativeCall::Lanes));
}

Val Group::scratchAddress(unsigned row, unsigned bits, Val lane) const {
  return lane ? builder.offset(scratchRow(row), resize(lane, 64) * (bits / 8)) : scratchRow(row);
}

Val Group::loadScratch(unsigned row, HostType type, Val lane) const {
  return builder.load(type, scratchAddress(row, type.bits, lane), scratchAccess);
}

void Group::storeScratch(unsigned row, Val value, Val lane) const {
  builder.store(value, scratchAddress(row, value.bits(), lane), scratchAccess);
}

void Group::call(std::string_view service, const ir::Instruction& instruction, Site site, Val mask,
                 Builder::CallKind kind) const {
  site.operation = instruction;
  site.location = instruction.location;
  site.sources = instruction.sources.size();
  site.results = instruction.results.size();
  std::vector<Site>& sites = unit.plan.tables.sites;
  const Val number = builder.integer(32, static_cast<int64_t>(sites.size()));
  sites.push_back(site);
  builder.call(service, {}, {context, number, index, resize(maskBits(mask), 64)}, kind);
}

void Group::forEachLane(Val mask, const std::function<void(Val lane)>& body) const {
  if (lanes == 1) return body(builder.integer(64, 0));
  if (mask.constant()) {
    const Variable next(builder.integer(64, 0));
    builder.doWhile([&] {
      constexpr int64_t unroll = 4;
      const Val lane = next.get();
      for (int64_t step = 0; step < unroll; ++step) body(lane + step);
      next.set(lane + unroll);
      return notEqual(lane + unroll, lane.like(lanes));
    });
    return;
  }
  const Variable remaining(resize(maskBits(mask), 64));
  builder.doWhile([&] {
    const Val bits = remaining.get();
    body(countZeros("llvm.cttz", bits));
    remaining.set(bits & (bits - 1));
    return notEqual(remaining.get(), bits.like(0));
  });
}

} // namespace heddle::jit
