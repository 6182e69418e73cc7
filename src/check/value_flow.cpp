#include "check/value_flow.h"

#include <algorithm>

namespace heddle::check {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Value;

/// A struct is copied in pieces, and one of them may be all padding.
bool hasNeighbour(const ir::Block& block, const Instruction& load) {
  constexpr int64_t widestAlignment = 16;
  return std::ranges::any_of(block.instructions, [&](const Instruction& other) {
    return &other != &load && other.op == Op::Load && other.sources == load.sources &&
           std::abs(other.offset - load.offset) <= widestAlignment;
  });
}

class Tracer {
public:
  Tracer(const ProbedKernel& kernel, uint32_t site)
      : kernel_(kernel), function_(kernel.code.functions[kernel.sites[site].function].code),
        users_(function_.valueCount()) {
    for (const ir::Block& block : function_.blocks) {
      for (const Instruction& instruction : block.instructions) {
        for (const Value source : instruction.sources)
          users_[source.id].push_back({&block, &instruction});
        if (instruction.op == Op::Probe && instruction.index == site)
          load_ = {&block, &instruction + 1};
      }
    }
    mayBePadding_ = hasNeighbour(*load_.block, *load_.instruction);
  }

  ValueFlow trace() {
    follow(*load_.instruction, false);
    while (!pending_.empty()) {
      const auto [value, isComputed] = pending_.back();
      pending_.pop_back();
      for (const Place& user : users_[value.id]) visit(user, value, isComputed);
    }
    return flow_;
  }

private:
  struct Place {
    const ir::Block* block = nullptr;
    const Instruction* instruction = nullptr;
  };

  void follow(const Instruction& instruction, bool isComputed) {
    for (const Value result : instruction.results)
      if (seen_.emplace(result, isComputed).second) pending_.emplace_back(result, isComputed);
  }

  bool isSink(const Instruction& probe, Value value, bool isComputed) const {
    const Site& site = kernel_.sites[probe.index];
    if (site.role > Site::Update) return false;
    if (value == probe.sources[0] || isComputed || site.role == Site::Update) return true;
    return !mayBePadding_ && (site.operation.space == ir::Space::Global ||
                              load_.instruction->space == ir::Space::Global);
  }

  void visit(const Place& place, Value value, bool isComputed) {
    const Instruction& user = *place.instruction;
    switch (user.op) {
    case Op::Probe:
      if (isSink(user, value, isComputed)) flow_.sinks.insert(user.index);
      return;
    case Op::Branch:
    case Op::Call: flow_.mattersAtOnce |= place.block == load_.block && isComputed; return;
    case Op::Phi:
      if (!isComputed) return;
      flow_.accumulates = true;
      return follow(user, true);
    case Op::Select:
      if (value == user.sources[0]) follow(user, true);
      return;
    case Op::And:
    case Op::Or: // Either operand can hide the other.
    case Op::Logic3:
    case Op::BitInsert: return;
    case Op::Move:
    case Op::Resize:
    case Op::Pack:
    case Op::Unpack:
    case Op::Permute: return follow(user, isComputed);
    default:
      if (isPure(user.op)) follow(user, true);
    }
  }

  const ProbedKernel& kernel_;
  const ir::Function& function_;
  std::vector<std::vector<Place>> users_;
  Place load_;
  bool mayBePadding_ = false;
  std::set<std::pair<Value, bool>> seen_;
  std::vector<std::pair<Value, bool>> pending_;
  ValueFlow flow_;
};

} // namespace

ValueFlow ValueFlow::of(const ProbedKernel& kernel, uint32_t load) {
  return Tracer(kernel, load).trace();
}

} // namespace heddle::check
