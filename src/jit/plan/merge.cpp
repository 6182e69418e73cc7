#include "jit/plan/merge.h"

#include "jit/runtime/context.h"
#include "jit/runtime/tables.h"

#include <algorithm>
#include <map>

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

/// Accesses that differ only in their offsets, with nothing between them that could tell if they
/// changed places. They point into one block.
using Run = std::vector<Instruction*>;

bool isSimple(const Instruction& access) {
  const size_t elements = access.op == Op::Load ? access.results.size() : access.sources.size() - 1;
  return access.order == ir::Order::Weak && elements == 1 && access.space != ir::Space::Local &&
         access.space != ir::Space::Param;
}

/// More would keep too many vectors alive at once, or gain nothing.
size_t mostElements(const Instruction& access, const Shape& address) {
  const bool isDense =
      address.isFlat() || (address.hasStrides() && address.strides[0] == bytesOf(access.type));
  if (hasWindow(access.space) && (isDense || !address.hasStrides())) return 1;
  return address.isFlat() ? 16 : isDense ? 4 : 8;
}

/// A load goes up to the first of its group, and a store down to the last. The others become dead.
void join(std::span<Instruction*> group, int64_t step, std::vector<const Instruction*>& dead) {
  Instruction merged = *group.front();
  merged.detail = step;
  for (const Instruction* access : group.subspan(1)) {
    if (merged.op == Op::Load)
      merged.results.push_back(access->result());
    else
      merged.sources.push_back(access->sources[1]);
  }
  Instruction* keeper = merged.op == Op::Load ? std::ranges::min(group) : std::ranges::max(group);
  std::ranges::remove_copy(group, std::back_inserter(dead), keeper);
  *keeper = std::move(merged);
}

void mergeRun(Run& run, const Divergence& divergence, std::vector<const Instruction*>& dead) {
  std::ranges::stable_sort(run, {}, &Instruction::offset);
  const Instruction& model = *run.front();
  const int64_t bytes = bytesOf(model.type);
  const size_t most = mostElements(model, divergence.shape(model.sources[0]));
  const bool isStore = model.op == Op::Store;
  const auto overlap = [&](const Instruction* a, const Instruction* b) {
    return b->offset - a->offset < bytes;
  };
  if (isStore && std::ranges::adjacent_find(run, overlap) != run.end()) return;

  constexpr int64_t longestStep = 256;
  for (size_t first = 0, count = 0; first + 1 < run.size(); first += count) {
    const int64_t step = run[first + 1]->offset - run[first]->offset;
    const bool isUseful =
        isStore ? step == bytes : step > 0 && step <= longestStep && step % bytes == 0;
    for (count = 1; isUseful && count < most && first + count < run.size(); ++count)
      if (run[first + count]->offset - run[first + count - 1]->offset != step) break;
    if (count > 1) join(std::span(run).subspan(first, count), step, dead);
  }
}

} // namespace

bool isSparse(const Instruction& access, const Divergence& divergence) {
  const Shape& address = divergence.shape(access.sources[0]);
  const Elements elements(access, access.sources.size(), access.results.size());
  return !address.hasStrides() || address.isDynamic(0) ||
         std::abs(address.strides[0]) > int64_t{2} * elements.extent();
}

void mergeAccesses(ir::Function& function, const Divergence& divergence) {
  for (ir::Block& block : function.blocks) {
    // With its line in the key, a fault still names the right one.
    using Key = std::tuple<Op, ir::Value, ir::Value, ir::Space, unsigned, ir::CacheHint, uint32_t>;
    std::map<Key, Run> runs;
    std::vector<const Instruction*> dead;
    auto flush = [&] {
      for (auto& [key, run] : runs) mergeRun(run, divergence, dead);
      runs.clear();
    };
    for (Instruction& instruction : block.instructions) {
      if (isPure(instruction.op)) continue;
      if ((instruction.op != Op::Load && instruction.op != Op::Store) || !isSimple(instruction)) {
        if (instruction.op != Op::Load || instruction.space != ir::Space::Param) flush();
        continue;
      }
      const Key key{instruction.op,
                    instruction.sources[0],
                    instruction.guard,
                    instruction.space,
                    bitsOf(instruction.type),
                    instruction.cache,
                    instruction.location.sourceLine};
      // Loads pass each other freely, but a store passes only those of its own run.
      if (!runs.empty() && !runs.contains(key) &&
          (instruction.op == Op::Store || std::get<Op>(runs.begin()->first) == Op::Store))
        flush();
      runs[key].push_back(&instruction);
    }
    flush();
    std::ranges::sort(dead);
    std::vector<Instruction> kept;
    for (Instruction& instruction : block.instructions)
      if (!std::ranges::binary_search(dead, &instruction)) kept.push_back(std::move(instruction));
    block.instructions = std::move(kept);
  }
}

} // namespace heddle::jit
