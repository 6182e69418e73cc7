// One walk for each register file, over the blocks in order. SSA form makes the greedy choice
// exact: while the pressure is within the file's size, each value keeps one register for life.
// Beyond it, the value whose next use is farthest is evicted. A spilled value is stored once, where
// it is defined, to a virtual register of the next file, which the next walk allocates in turn.
#include "assembler/allocate/allocate.h"

#include "assembler/allocate/next_use.h"
#include "assembler/allocate/parallel_copy.h"
#include "assembler/allocate/register_file.h"
#include "ir/edit.h"

#include <algorithm>
#include <utility>

namespace heddle::assembler {

using ir::BlockId;
using ir::Op;
using ir::Value;

namespace {

constexpr uint32_t none = RegisterFile::none;

/// The registers of `file` that the most demanding instruction needs at once.
uint32_t widestInstruction(const Body& body, File file) {
  size_t widest = 0;
  std::vector<Value> sources;
  for (const ir::Block& block : body.function.blocks) {
    for (const ir::Instruction& instruction : block.instructions) {
      if (instruction.op == Op::Phi) continue;
      sources.clear();
      instruction.forEachUse([&](Value value) {
        if (body.isVirtual(value, file) && std::ranges::count(sources, value) == 0)
          sources.push_back(value);
      });
      const size_t results = std::ranges::count_if(
          instruction.results, [&](Value value) { return body.isVirtual(value, file); });
      widest =
          std::max({widest, results, sources.size() + (Body::isTied(instruction) ? results : 0)});
    }
  }
  return widest;
}

/// The registers of one file that values may take; see `allocateRegisters`.
struct Extent {
  uint32_t first = 0, budget = 0, limit = ~0U;
};

class Allocator {
public:
  Allocator(Body& body, const ir::LoopForest& forest, File file, Extent extent)
      : body_(body), blocks_(body.function.blocks), forest_(forest), file_(file),
        first_(extent.first), liveness_(body.function),
        pressures_(pressureByBlock(body, liveness_, file)),
        capacity_(std::max(std::clamp(std::ranges::max(pressures_), extent.budget, extent.limit),
                           widestInstruction(body, file))),
        nextUses_(body, file, liveness_, forest), registers_(body, file, first_, capacity_),
        values_(body.function.valueCount()), states_(blocks_.size()) {}

  void run() {
    for (block_ = 0; block_ < blocks_.size(); ++block_) {
      nextUses_.enter(block_);
      enterBlock();
      for (const ir::Instruction& instruction : blocks_[block_].instructions)
        if (instruction.op != Op::Phi) allocate(instruction);
      states_[block_].exit = registers_.contents();
    }
    for (block_ = 0; block_ < blocks_.size(); ++block_)
      if (blocks_[block_].successors.size() == 1) connect(blocks_[block_].successors[0]);
    for (BlockId block = 0; block < blocks_.size(); ++block) finishPhis(block);
    for (BlockId block = 0; block < blocks_.size(); ++block) finishBlock(block);
  }

private:
  struct ValueState {
    Value slot; ///< Where it is spilled, once anything wants that.
    const ir::Instruction* remake =
        nullptr; ///< A move of a constant, which is as good as a reload.
  };
  struct Definition {
    size_t end; ///< The position in `code` after it.
    Value value;
    uint32_t index;
  };
  struct BlockState {
    RegisterFile::Contents entry, exit;
    std::vector<ir::Instruction> phis, code;
    std::vector<Definition> definitions;
  };

  bool isMine(Value value) const { return body_.isVirtual(value, file_); }
  Value physical(uint32_t index) { return body_.physical({file_, first_ + index}); }

  Value slotOf(Value value) {
    Value& slot = values_[value.id].slot;
    if (!slot) slot = body_.newValue(file_ == File::Predicate ? File::General : File::Spill);
    return slot;
  }

  ir::Instruction reload(Value value, uint32_t index, const ir::Location& location) {
    if (!isMine(value)) return Body::makeCopy(physical(index), value, location);
    if (!values_[value.id].remake) return Body::makeCopy(physical(index), slotOf(value), location);
    ir::Instruction again = *values_[value.id].remake;
    again.results = {physical(index)};
    again.location = location;
    return again;
  }

  /// A value that is live at the start of a block.
  struct Candidate {
    Value value;
    bool isPhi = false;
    uint32_t home = none; ///< Its register at the end of some predecessor.
    bool isEverywhere = true;
  };

  std::vector<Candidate> candidates() const {
    const ir::Block& block = blocks_[block_];
    std::vector<Candidate> found;
    const auto add = [&](Value value, const ir::Instruction* phi) {
      if (!isMine(value) || nextUses_.of(value) == NextUses::never) return;
      Candidate& candidate = found.emplace_back(Candidate{value, phi != nullptr});
      for (size_t edge = 0; edge < block.predecessors.size(); ++edge) {
        const Value source = phi ? phi->sources[edge] : value;
        if (block.predecessors[edge] >= block_ || !isMine(source)) continue;
        const uint32_t home = RegisterFile::find(states_[block.predecessors[edge]].exit, source);
        candidate.isEverywhere &= home != none;
        if (candidate.home == none) candidate.home = home;
      }
    };
    for (const Value value : liveness_.in[block_]) add(value, nullptr);
    for (const ir::Instruction& phi : phisOf(block)) add(phi.result(), &phi);
    return found;
  }

  /// What the loop reads is kept, and then as much else as the loop leaves room for.
  void keepForLoop(std::vector<Candidate>& kept, const ir::Loop& loop) const {
    const auto isIdle = [&](const Candidate& at) {
      return nextUses_.of(at.value) >= NextUses::loopExit;
    };
    uint32_t peak = 0;
    for (const BlockId block : loop.blocks) peak = std::max(peak, pressures_[block]);
    const size_t idle = std::ranges::count_if(kept, isIdle), busy = kept.size() - idle;
    const size_t room = std::max<size_t>(capacity_ + idle, peak) - peak;
    std::erase_if(kept, [&](const Candidate& at) { return isIdle(at) && !at.isEverywhere; });
    std::ranges::sort(
        kept, {}, [&](const Candidate& at) { return std::pair(nextUses_.of(at.value), at.value); });
    kept.resize(std::min(kept.size(), busy + room));
  }

  void enterBlock() {
    std::vector<Candidate> kept = candidates();
    if (const ir::Loop* loop = forest_.loopOf(block_); loop && loop->header == block_) {
      keepForLoop(kept, *loop);
    } else {
      std::erase_if(kept, [](const Candidate& at) { return !at.isEverywhere && at.home == none; });
      if (kept.size() > capacity_)
        std::ranges::sort(kept, {}, [&](const Candidate& at) {
          return std::tuple(!at.isEverywhere, nextUses_.of(at.value), at.value);
        });
    }
    kept.resize(std::min<size_t>(kept.size(), capacity_));

    // Those that can stay where they are choose first, and phis after the rest.
    registers_.startBlock(block_);
    for (const bool phis : {false, true})
      for (const Candidate& at : kept)
        if (at.isPhi == phis && at.home != none && !registers_.holders()[at.home])
          registers_.assign(at.value, at.home);
    for (const Candidate& at : kept) {
      if (registers_.find(at.value) == none) registers_.assign(at.value);
      if (at.isPhi) states_[block_].definitions.push_back({0, at.value, registers_.find(at.value)});
    }
    states_[block_].entry = registers_.contents();
  }

  /// Makes room for a value, sparing those that `isSpared` names.
  template <class Predicate>
  void makeRoom(Predicate isSpared) {
    if (!registers_.isFull()) return;
    const auto worth = [&](Value value) -> uint64_t {
      if (isSpared(value)) return 0;
      constexpr uint64_t remakeBias = 4;
      return (uint64_t{nextUses_.of(value)} - position_ + 1) *
             (values_[value.id].remake ? remakeBias : 1);
    };
    registers_.release(std::ranges::max(registers_.holders(), {}, worth));
  }

  void allocate(const ir::Instruction& original) {
    position_ = &original - blocks_[block_].instructions.data();
    std::vector<ir::Instruction>& code = states_[block_].code;
    const auto isRead = [&](Value value) {
      return value == original.guard || std::ranges::count(original.sources, value) != 0;
    };
    ir::Instruction instruction = original;
    instruction.forEachUse([&](Value& value) {
      if (!isMine(value)) return;
      if (registers_.find(value) == none) {
        makeRoom(isRead);
        code.push_back(reload(value, registers_.assign(value), original.location));
      }
      nextUses_.pass(value);
      value = physical(registers_.find(value));
    });

    if (Body::isTied(original) && isMine(original.result())) {
      const Value old = original.sources.back();
      const uint32_t home = registers_.find(old);
      if (nextUses_.of(old) == NextUses::never) registers_.release(old);
      makeRoom(isRead);
      const uint32_t index = registers_.assign(original.result(), home);
      if (index != home)
        code.push_back(Body::makeCopy(physical(index), physical(home), original.location));
      instruction.sources.pop_back();
    }
    original.forEachUse([&](Value value) { releaseIfDead(value); });
    if (isCall(original) && file_ != File::Spill) registers_.startBlock(block_);

    for (Value& result : instruction.results) {
      if (!isMine(result)) continue;
      nextUses_.pass(result);
      if (registers_.find(result) == none) {
        makeRoom([&](Value value) { return std::ranges::count(original.results, value) != 0; });
        registers_.assign(result);
      }
      if (original.op == Op::Move && original.sources.empty())
        values_[result.id].remake = &original;
      states_[block_].definitions.push_back({code.size() + 1, result, registers_.find(result)});
      result = physical(registers_.find(result));
    }
    for (const Value result : original.results) releaseIfDead(result);
    code.push_back(std::move(instruction));
  }

  void releaseIfDead(Value value) {
    if (isMine(value) && nextUses_.of(value) == NextUses::never) registers_.release(value);
  }

  /// Ends the block in hand with what puts each value where `to` expects it.
  void connect(BlockId to) {
    std::map<Value, Value> phiSources;
    const size_t edge = body_.function.predecessorIndex(block_, to);
    for (const ir::Instruction& phi : phisOf(blocks_[to]))
      phiSources[phi.result()] = phi.sources[edge];

    BlockState& state = states_[block_];
    ir::Instruction jump = std::move(state.code.back());
    state.code.pop_back();
    std::vector<Copy> copies;
    std::vector<ir::Instruction> reloads;
    for (const auto& [value, index] : states_[to].entry) {
      const auto phi = phiSources.find(value);
      const Value source = phi == phiSources.end() ? value : phi->second;
      if (const uint32_t home = RegisterFile::find(state.exit, source); home == none)
        reloads.push_back(reload(source, index, jump.location));
      else if (home != index)
        copies.push_back({physical(index), physical(home)});
    }
    const Value spare =
        file_ == File::Spill ? physical(capacity_) : body_.physical(scratchRegister);
    sequenceCopies(copies, spare, jump.location, state.code);
    std::ranges::move(reloads, std::back_inserter(state.code));
    state.code.push_back(std::move(jump));
  }

  /// A phi that got no register becomes one of the slots of its sources.
  void finishPhis(BlockId block) {
    for (ir::Instruction phi : phisOf(blocks_[block])) {
      if (isMine(phi.result())) {
        if (RegisterFile::find(states_[block].entry, phi.result()) != none) continue;
        phi.results = {slotOf(phi.result())};
        for (Value& source : phi.sources)
          if (isMine(source)) source = slotOf(source);
      }
      states_[block].phis.push_back(std::move(phi));
    }
  }

  /// Puts the block together, with a store after each definition that was spilled.
  void finishBlock(BlockId block) {
    BlockState& state = states_[block];
    std::vector<ir::Instruction> output = std::move(state.phis);
    auto definition = state.definitions.begin();
    for (size_t i = 0; i < state.code.size(); ++i) {
      for (; definition != state.definitions.end() && definition->end == i; ++definition)
        if (const Value slot = values_[definition->value.id].slot)
          output.push_back(Body::makeCopy(slot, physical(definition->index),
                                          (i == 0 ? state.code[0] : output.back()).location));
      output.push_back(std::move(state.code[i]));
    }
    blocks_[block].instructions = std::move(output);
  }

  Body& body_;
  std::vector<ir::Block>& blocks_;
  const ir::LoopForest& forest_;
  const File file_;
  const uint32_t first_;
  const ir::Liveness liveness_;
  const std::vector<uint32_t> pressures_;
  const uint32_t capacity_;
  NextUses nextUses_;
  RegisterFile registers_;
  std::vector<ValueState> values_;
  std::vector<BlockState> states_;
  BlockId block_ = 0;
  uint32_t position_ = 0;
};

} // namespace

uint32_t firstFreeRegister(const Body& body) {
  return 1 + (body.usesConvention ? argumentRegisters : 0);
}

void allocateRegisters(Body& body, uint32_t budget, uint32_t limit) {
  const ir::LoopForest forest(body.function, ir::DominatorTree::dominators(body.function));
  const auto allocate = [&](File file, Extent extent) {
    if (body.hasVirtual(file)) Allocator(body, forest, file, extent).run();
  };
  allocate(File::Predicate, {.limit = body.chip.registers.predicates});
  allocate(File::General, {firstFreeRegister(body), budget, limit});
  allocate(File::Spill, {});
}

} // namespace heddle::assembler
