#include "ir/analysis/liveness.h"

#include "ir/analysis/definitions.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// A value that is wanted at the start or the end of a block.
struct Demand {
  Value value;
  BlockId block;
  bool atEnd;
};

std::vector<Demand> demandsOf(const Function& function, const Definitions& definitions) {
  std::vector<Demand> demands;
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    const Block& block = function.blocks[id];
    for (const Instruction& instruction : block.instructions) {
      size_t position = 0;
      instruction.forEachUse([&](Value value) {
        const size_t source = position++;
        if (function.isConstant(value)) return;
        if (instruction.op == Op::Phi)
          demands.push_back({value, block.predecessors[source], true});
        else if (!definitions.of(value) || definitions.blockOf(value) != id)
          demands.push_back({value, id, false});
      });
    }
  }
  std::ranges::sort(demands, {}, &Demand::value);
  return demands;
}

} // namespace

// Walks back from the uses of one value at a time, which costs no more than the answer's size.
Liveness::Liveness(const Function& function)
    : in(function.blocks.size()), out(function.blocks.size()) {
  const Definitions definitions(function);
  std::vector<Demand> work;
  for (const Demand& demand : demandsOf(function, definitions)) {
    for (work.push_back(demand); !work.empty();) {
      const auto [value, block, atEnd] = work.back();
      work.pop_back();
      std::vector<Value>& live = (atEnd ? out : in)[block];
      if (!live.empty() && live.back() == value) continue;
      live.push_back(value);
      if (!atEnd) {
        for (const BlockId from : function.blocks[block].predecessors)
          work.push_back({value, from, true});
      } else if (!definitions.of(value) || definitions.blockOf(value) != block) {
        work.push_back({value, block, false});
      }
    }
  }
}

} // namespace heddle::ir
