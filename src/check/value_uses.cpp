#include "check/value_flow.h"

#include "check/cell.h"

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

bool isGlobal(const ir::Operation& access) {
  return access.space == ir::Space::Global || info(access.op).family == ir::Family::Texture;
}

/// What has happened to the loaded value on its way.
enum class Stage : uint8_t { Copied, Computed, Carried };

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

  ValueFlow trace(uint32_t words) {
    const Instruction& load = *load_.instruction;
    const unsigned bytes = bytesOf(load.type);
    for (size_t index = 0; index < load.results.size(); ++index) {
      const uint64_t own = lowMask(ceilDiv(bytes, wordBytes)) << index * bytes / wordBytes;
      if ((own & ~uint64_t{words}) == 0) pending_.emplace_back(load.results[index], Stage::Copied);
    }
    mayBePadding_ |= words != ValueFlow::allWords;
    while (!pending_.empty()) {
      const auto [value, stage] = pending_.back();
      pending_.pop_back();
      for (const Place& user : users_[value.id]) visit(user, value, stage);
    }
    // A warp's scan works on its spare lanes too, and leaves their results in shared memory.
    if (isShuffled_)
      std::erase_if(flow_.sinks, [&](uint32_t site) {
        return kernel_.sites[site].operation.space == ir::Space::Shared;
      });
    return flow_;
  }

private:
  struct Place {
    const ir::Block* block = nullptr;
    const Instruction* instruction = nullptr;
  };

  void follow(const Instruction& instruction, Stage stage) {
    for (const Value result : instruction.results)
      if (seen_.emplace(result, stage).second) pending_.emplace_back(result, stage);
  }

  bool isSink(const Instruction& probe, Value value, Stage stage) const {
    const Site& site = kernel_.sites[probe.index];
    const auto row = std::ranges::find(probe.sources, value) - probe.sources.begin();
    if (site.valueRow == 0 || row < site.valueRow || stage != Stage::Copied) return true;
    return !mayBePadding_ && (isGlobal(site.operation) || isGlobal(*load_.instruction));
  }

  /// Whether a phi gets `value` whenever the load has run: from the end of a branch's side, or of a
  /// loop's body.
  bool surelyTakes(const Place& phi, Value value) const {
    const auto own = static_cast<ir::BlockId>(load_.block - function_.blocks.data());
    const std::vector<ir::BlockId>& next = load_.block->successors;
    const auto edge = std::ranges::find(phi.block->predecessors, own);
    return edge != phi.block->predecessors.end() &&
           phi.instruction->sources[edge - phi.block->predecessors.begin()] == value &&
           (next.size() == 1 || std::ranges::count(next, own) != 0);
  }

  void visit(const Place& place, Value value, Stage stage) {
    const Instruction& user = *place.instruction;
    const Stage computed = std::max(stage, Stage::Computed);
    switch (user.op) {
    case Op::Probe:
      if (kernel_.sites[user.index].role <= Site::Indirect)
        (isSink(user, value, stage) ? flow_.sinks : flow_.copies).insert(user.index);
      return;
    case Op::Branch:
    case Op::Call:
      flow_.mattersAtOnce |= place.block == load_.block && stage == Stage::Computed;
      return;
    case Op::Phi:
      if (stage == Stage::Copied || (stage == Stage::Computed && !surelyTakes(place, value)))
        return;
      flow_.accumulates = true;
      return follow(user, Stage::Carried);
    case Op::Shuffle: isShuffled_ = true; return;
    case Op::Select:
      if (value == user.sources[0]) follow(user, computed);
      return;
    case Op::And:
    case Op::Or: // Either operand can hide the other.
    case Op::Logic3:
    case Op::BitInsert: return;
    case Op::Move:
    case Op::Resize:
    case Op::Pack:
    case Op::Unpack:
    case Op::Permute: return follow(user, stage);
    default:
      if (isPure(user.op)) follow(user, computed);
    }
  }

  const ProbedKernel& kernel_;
  const ir::Function& function_;
  std::vector<std::vector<Place>> users_;
  Place load_;
  bool mayBePadding_ = false, isShuffled_ = false;
  std::set<std::pair<Value, Stage>> seen_;
  std::vector<std::pair<Value, Stage>> pending_;
  ValueFlow flow_;
};

} // namespace

ValueFlow ValueFlow::of(const ProbedKernel& kernel, uint32_t load, uint32_t words) {
  return Tracer(kernel, load).trace(words);
}

} // namespace heddle::check
