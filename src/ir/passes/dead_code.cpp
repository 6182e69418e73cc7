#include "ir/analysis/definitions.h"
#include "ir/passes/passes.h"

#include <algorithm>

namespace heddle::ir {

bool isRemovable(const Operation& operation) {
  const Traits traits = info(operation.op).traits;
  return operation.order == Order::Weak &&
         (traits == Traits::None || traits == Traits::Pure || traits == Traits::Reads);
}

void removeDeadCode(Function& function) {
  const Definitions definitions(function);
  std::vector<bool> used(function.valueCount());
  std::vector<const Instruction*> work;
  for (const Block& block : function.blocks)
    for (const Instruction& instruction : block.instructions)
      if (!isRemovable(instruction)) work.push_back(&instruction);
  while (!work.empty()) {
    const Instruction& instruction = *work.back();
    work.pop_back();
    instruction.forEachUse([&](Value value) {
      if (used[value.id]) return;
      used[value.id] = true;
      if (const Instruction* definition = definitions.of(value)) work.push_back(definition);
    });
  }
  for (Block& block : function.blocks) {
    std::erase_if(block.instructions, [&](const Instruction& instruction) {
      return isRemovable(instruction) &&
             std::ranges::none_of(instruction.results, [&](Value value) { return used[value.id]; });
    });
  }
}

} // namespace heddle::ir
