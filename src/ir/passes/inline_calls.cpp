#include "ir/analysis/cycles.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "support/bits.h"

#include <algorithm>
#include <deque>

namespace heddle::ir {
namespace {

/// Instructions that inlining may add to a kernel, beyond one copy of each function.
constexpr size_t growthLimit = 50'000;

/// Frames are merged only up to here, far from where their offsets would wrap.
constexpr uint32_t frameLimit = 1 << 30;

size_t sizeOf(const Function& function) {
  size_t size = 0;
  for (const Block& block : function.blocks) size += block.instructions.size();
  return size;
}

Graph callGraph(const Kernel& kernel) {
  Graph calls(kernel.functions.size());
  for (size_t caller = 0; caller < calls.size(); ++caller)
    for (const Block& block : kernel.functions[caller].code.blocks)
      for (const Instruction& instruction : block.instructions)
        if (instruction.op == Op::Call) calls[caller].push_back(instruction.index);
  return calls;
}

bool fits(const Function& caller, const Instruction& call, const Declaration& callee) {
  const auto bits = [&](Value value) { return caller.bits(value); };
  return std::ranges::equal(call.sources, callee.parameterBits, {}, bits) &&
         std::ranges::equal(call.results, callee.resultBits, {}, bits);
}

/// Replaces one call by a copy of its callee.
class Expansion {
public:
  Expansion(Function& caller, const Function& callee, uint32_t frameStart)
      : caller_(caller), callee_(callee), frameStart_(frameStart), values_(callee.valueCount()) {}

  /// Returns the first of the copied blocks, which are the caller's last.
  BlockId expand(BlockId block, size_t position) {
    const BlockId after = splitBlock(caller_, block, position + 1);
    std::vector<Instruction>& head = caller_.blocks[block].instructions;
    head.pop_back();
    const Instruction call = std::exchange(head.back(), makeJump(head.back().location));
    for (size_t i = 0; i < call.sources.size(); ++i)
      values_[callee_.parameters[i].id] = call.sources[i];
    for (const Value result : call.results) {
      results_.push_back(makePhi(caller_, result, {}));
      if (call.guard) results_.back().sources = {caller_.constant(caller_.bits(result), 0)};
    }
    if (call.guard) {
      head.back().op = Op::Branch;
      head.back().sources = {call.guard};
    } else {
      removeEdge(caller_, block, after);
    }

    caller_.inlineSites.push_back(call.location);
    site_ = caller_.inlineSites.size();
    for (Location location : callee_.inlineSites) {
      location.inlinedAt += site_;
      caller_.inlineSites.push_back(location);
    }
    caller_.frameBytes = std::max(caller_.frameBytes, frameStart_ + callee_.frameBytes);
    caller_.frameAlignment = std::max(caller_.frameAlignment, callee_.frameAlignment);

    const auto entry = static_cast<BlockId>(caller_.blocks.size());
    for (const Block& original : callee_.blocks) copy(original, entry, after);
    caller_.addEdge(block, entry);
    std::ranges::reverse(caller_.blocks[block].successors); // The callee is the taken side.
    prepend(caller_.blocks[after], std::move(results_));
    return entry;
  }

private:
  void rename(Value& value) {
    Value& copy = values_[value.id];
    if (!copy) {
      const auto constant = callee_.constantOf(value);
      const unsigned bits = callee_.bits(value);
      copy = constant ? caller_.constant(bits, *constant) : caller_.newValue(bits);
    }
    value = copy;
  }

  void copy(const Block& original, BlockId entry, BlockId after) {
    const auto id = static_cast<BlockId>(caller_.blocks.size());
    Block& block = caller_.blocks.emplace_back(original);
    for (BlockId& to : block.successors) to += entry;
    for (BlockId& from : block.predecessors) from += entry;
    for (Instruction& instruction : block.instructions) {
      instruction.forEachUse([&](Value& value) { rename(value); });
      for (Value& result : instruction.results) rename(result);
      instruction.location.inlinedAt += site_;
      if (instruction.op == Op::FrameAddress) instruction.offset += frameStart_;
    }
    Instruction& last = block.terminator();
    if (last.op != Op::Return) return;
    for (size_t i = 0; i < results_.size(); ++i) results_[i].sources.push_back(last.sources[i]);
    last = makeJump(last.location);
    caller_.addEdge(id, after);
  }

  Function& caller_;
  const Function& callee_;
  const uint32_t frameStart_;
  uint32_t site_ = 0;
  std::vector<Value> values_;
  std::vector<Instruction> results_;
};

/// Works from the caller down, so the cost is that of the code which results.
class Inliner {
public:
  explicit Inliner(const Kernel& kernel)
      : kernel_(kernel), recursive_(findCycles(callGraph(kernel))) {
    for (const Kernel::Routine& routine : kernel.functions) {
      sizes_.push_back(sizeOf(routine.code));
      budget_ += sizes_.back();
    }
  }

  /// Inlines into `caller`, which is not one of the kernel's own functions.
  void flatten(Function& caller) {
    // Each block comes with the end of the frames in use there, so sibling calls share the rest.
    std::deque<std::pair<BlockId, uint32_t>> work;
    for (BlockId block = 0; block < caller.blocks.size(); ++block)
      work.emplace_back(block, caller.frameBytes);
    for (; !work.empty(); work.pop_front()) {
      const auto [block, frameEnd] = work.front();
      for (size_t position = caller.blocks[block].instructions.size(); position-- > 0;) {
        const Instruction& call = caller.blocks[block].instructions[position];
        if (frameEnd > frameLimit || !shouldInline(caller, call)) continue;
        budget_ -= sizes_[call.index];
        const Function& callee = kernel_.functions[call.index].code;
        const uint32_t frameStart = roundUp(frameEnd, callee.frameAlignment);
        for (BlockId copy = Expansion(caller, callee, frameStart).expand(block, position);
             copy < caller.blocks.size(); ++copy)
          work.emplace_back(copy, frameStart + callee.frameBytes);
      }
    }
    if (!caller.blocks.empty()) sortBlocks(caller);
  }

private:
  bool shouldInline(const Function& caller, const Instruction& call) const {
    return call.op == Op::Call && !recursive_[call.index] && sizes_[call.index] != 0 &&
           sizes_[call.index] <= budget_ &&
           fits(caller, call, kernel_.functions[call.index].declaration);
  }

  const Kernel& kernel_;
  const std::vector<bool> recursive_;
  std::vector<size_t> sizes_;
  size_t budget_ = growthLimit;
};

} // namespace

void inlineCalls(Kernel& kernel) {
  if (kernel.functions.size() == 1) return;
  std::vector<Kernel::Routine> kept;
  std::map<uint32_t, uint32_t> renamed;
  const auto keep = [&](uint32_t index) {
    const auto [entry, isNew] = renamed.try_emplace(index, kept.size());
    if (isNew) kept.push_back(kernel.functions[index]);
    return entry->second;
  };
  for (uint32_t index = 0; index < kernel.functions.size(); ++index)
    if (index == 0 || kernel.functions[index].symbol) keep(index);

  Inliner inliner(kernel);
  for (size_t next = 0; next < kept.size(); ++next) { // The list grows.
    Function code = std::move(kept[next].code);
    inliner.flatten(code);
    for (Block& block : code.blocks)
      for (Instruction& instruction : block.instructions)
        if (instruction.op == Op::Call) instruction.index = keep(instruction.index);
    kept[next].code = std::move(code);
  }
  kernel.functions = std::move(kept);
}

} // namespace heddle::ir
