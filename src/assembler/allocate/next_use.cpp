#include "assembler/allocate/next_use.h"

#include "ir/edit.h"

#include <algorithm>

namespace heddle::assembler {

using ir::BlockId;
using ir::Value;

namespace {
constexpr uint32_t far = 1 << 30;
}

NextUses::NextUses(const Body& body, File file, const ir::Liveness& liveness,
                   const ir::LoopForest& forest)
    : body_(body), file_(file), liveness_(liveness), forest_(forest),
      next_(body.function.valueCount()), stamps_(body.function.valueCount()) {
  for (const std::vector<Value>& live : liveness.in) atEntry_.emplace_back(live.size(), far);
  // A second sweep carries distances around the loops. They only guide choices, so it is enough.
  for (int sweep = forest.loops().empty() ? 1 : 0; sweep < 2; ++sweep) {
    for (BlockId block = atEntry_.size(); block-- > 1;) {
      enter(block);
      for (size_t i = 0; i < atEntry_[block].size(); ++i)
        atEntry_[block][i] = of(liveness.in[block][i]);
    }
  }
}

void NextUses::set(Value value, uint32_t position) {
  next_[value.id] = position;
  stamps_[value.id] = stamp_;
}

void NextUses::enter(BlockId id) {
  ++stamp_;
  later_.clear();
  const ir::Block& block = body_.function.blocks[id];
  const auto length = static_cast<uint32_t>(block.instructions.size());
  const auto wanted = [&](Value value, uint32_t distance) {
    if (body_.isVirtual(value, file_)) set(value, std::min({of(value), length + distance, far}));
  };
  for (const BlockId to : block.successors) {
    const ir::Loop* loop = forest_.loopOf(id);
    const uint32_t detour = loop && !forest_.contains(*loop, to) ? loopExit : 0;
    for (size_t i = 0; i < atEntry_[to].size(); ++i)
      wanted(liveness_.in[to][i], atEntry_[to][i] + detour);
    const std::span phis = phisOf(body_.function.blocks[to]);
    const size_t edge = phis.empty() ? 0 : body_.function.predecessorIndex(id, to);
    for (const ir::Instruction& phi : phis) wanted(phi.sources[edge], 0);
  }

  for (uint32_t position = length;
       position-- > 0 && block.instructions[position].op != ir::Op::Phi;) {
    const ir::Instruction& instruction = block.instructions[position];
    const auto note = [&](Value value, uint32_t before) {
      if (!body_.isVirtual(value, file_)) return;
      later_.push_back(of(value));
      set(value, before);
    };
    for (size_t i = instruction.results.size(); i-- > 0;) note(instruction.results[i], never);
    note(instruction.guard, position);
    for (size_t i = instruction.sources.size(); i-- > 0;) note(instruction.sources[i], position);
  }
}

void NextUses::pass(Value value) {
  set(value, later_.back());
  later_.pop_back();
}

} // namespace heddle::assembler
