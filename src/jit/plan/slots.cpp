#include "jit/plan/slots.h"

#include "ir/analysis/definitions.h"
#include "ir/analysis/liveness.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

class Rematerialiser {
public:
  Rematerialiser(ir::Function& function, const Crossing& crossing)
      : function_(function), crossing_(crossing), original_(function), definitions_(original_),
        cost_(function.valueCount(), impossible) {
    for (const Structure::Node& node : crossing.group.structure().nodes())
      for (const Instruction& instruction : original_.blocks[node.block].instructions)
        if (instruction.results.size() == 1) cost_[instruction.result().id] = costOf(instruction);
  }

  void rewriteRegion(uint32_t region) {
    region_ = region;
    copies_.clear();
    const std::vector<BlockId>& blocks = crossing_.partition.regions()[region];
    for (const BlockId block : blocks) {
      for (Instruction& instruction : function_.blocks[block].instructions)
        if (instruction.op != Op::Phi)
          instruction.forEachUse([&](Value& value) { value = local(value); });
      for (const BlockId next : function_.blocks[block].successors) {
        const size_t edge = function_.predecessorIndex(block, next);
        for (Instruction& phi : phisOf(function_.blocks[next])) {
          phi.sources[edge] = local(phi.sources[edge]);
        }
      }
    }
    ir::Block& entry = function_.blocks[blocks.front()];
    insert(entry, phisOf(entry).size(), std::exchange(prologue_, {}));
  }

private:
  static constexpr uint32_t impossible = 100;

  uint32_t costOf(const Instruction& instruction) const {
    const Shape::Kind kind = crossing_.group.shape(instruction.result()).kind;
    const bool isParameter = instruction.op == Op::Load && instruction.space == ir::Space::Param;
    if (kind > Shape::Guarded || !(isPure(instruction.op) || isParameter)) return impossible;
    uint32_t cost = 1;
    for (const Value source : instruction.sources)
      if (!function_.isConstant(source) && crossing_.kindOf(source) != Slot::Block)
        cost += cost_[source.id];
    return std::min(cost, impossible);
  }

  Value local(Value value) {
    if (cost_[value.id] == impossible ||
        crossing_.partition.regionOf(definitions_.blockOf(value)) == region_)
      return value;
    const Instruction& definition = *definitions_.of(value);
    // A register can hold a block's scalar, but LLVM sees more in what comes from no other value.
    const bool isLeaf =
        std::ranges::all_of(definition.sources, [&](Value s) { return function_.isConstant(s); });
    if (crossing_.kindOf(value) == Slot::Block && !isLeaf) return value;
    if (const auto found = copies_.find(value.id); found != copies_.end()) return found->second;
    Instruction copy = definition;
    for (Value& source : copy.sources) source = local(source);
    copy.results = {function_.newValue(function_.bits(value))};
    prologue_.push_back(copy);
    return copies_[value.id] = copy.result();
  }

  ir::Function& function_;
  const Crossing& crossing_;
  const ir::Function original_;
  const ir::Definitions definitions_;
  std::vector<uint32_t> cost_;
  uint32_t region_ = 0;
  std::unordered_map<uint32_t, Value> copies_;
  std::vector<Instruction> prologue_;
};

/// Sorted numbers of regions.
using Entries = std::vector<uint32_t>;

bool tryMerge(Entries& into, const Entries& other) {
  if (std::ranges::any_of(other,
                          [&](uint32_t entry) { return std::ranges::binary_search(into, entry); }))
    return false;
  const auto middle = into.insert(into.end(), other.begin(), other.end());
  std::ranges::inplace_merge(into, middle);
  return true;
}

} // namespace

void rematerialise(ir::Function& function, const Crossing& crossing) {
  Rematerialiser rematerialiser(function, crossing);
  for (uint32_t region = 1; region < crossing.partition.regions().size(); ++region)
    rematerialiser.rewriteRegion(region);
  ir::removeDeadCode(function);
}

SlotAssignment assignSlots(const ir::Function& function, const Crossing& crossing,
                           std::vector<Slot>& slots) {
  const auto& regions = crossing.partition.regions();
  const ir::Liveness liveness(function);
  SlotAssignment result{.live = std::vector<std::vector<Value>>(regions.size()),
                        .slotOf = std::vector<uint32_t>(function.valueCount())};
  std::vector<Entries> entries(function.valueCount());
  std::vector<const Instruction*> phis;
  for (uint32_t region = 1; region < regions.size(); ++region) {
    result.live[region] = liveness.in[regions[region].front()];
    for (const Instruction& phi : phisOf(function.blocks[regions[region].front()])) {
      result.live[region].push_back(phi.result());
      phis.push_back(&phi);
    }
    for (const Value value : result.live[region]) entries[value.id].push_back(region);
  }

  std::vector<uint32_t> leader(function.valueCount());
  std::iota(leader.begin(), leader.end(), 0);
  auto find = [&](uint32_t id) {
    while (leader[id] != id) id = leader[id] = leader[leader[id]];
    return id;
  };
  for (const Instruction* phi : phis) {
    for (const Value source : phi->sources) {
      const uint32_t a = find(phi->result().id), b = find(source.id);
      if (!entries[b].empty() && crossing.kindOf({a}) == crossing.kindOf({b}) &&
          tryMerge(entries[a], entries[b]))
        leader[b] = a;
    }
  }

  // A linear scan over the regions: a slot is free after the last entry at which it is live.
  std::map<std::pair<Slot::Kind, unsigned>, std::multimap<uint32_t, uint32_t>> slotsByLastEntry;
  std::vector<bool> isPlaced(function.valueCount());
  for (uint32_t region = 1; region < regions.size(); ++region) {
    for (const Value value : result.live[region]) {
      const uint32_t id = find(value.id);
      if (!isPlaced[id]) {
        isPlaced[id] = true;
        const Slot slot{.kind = crossing.kindOf(value),
                        .bits = static_cast<uint8_t>(function.bits(value))};
        auto& pool = slotsByLastEntry[{slot.kind, slot.bits}];
        if (!pool.empty() && pool.begin()->first < region) {
          result.slotOf[id] = pool.extract(pool.begin()).mapped();
        } else {
          result.slotOf[id] = static_cast<uint32_t>(slots.size());
          slots.push_back(slot);
        }
        pool.emplace(entries[id].back(), result.slotOf[id]);
      }
      result.slotOf[value.id] = result.slotOf[id];
    }
  }
  return result;
}

} // namespace heddle::jit
