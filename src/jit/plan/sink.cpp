#include "jit/plan/sink.h"

#include <algorithm>

namespace heddle::jit {
namespace {

using ir::Instruction;

/// Fewer words in flight fit in the registers, and more than the most are not worth the search.
constexpr size_t fewestWords = 16, mostLoads = 64;

bool isPlainLoad(const Instruction& instruction) {
  return instruction.op == ir::Op::Load && instruction.order == ir::Order::Weak;
}

class Sinker {
public:
  /// The instructions in their new order, or none if too few loads are ever in flight.
  std::vector<Instruction*> run(ir::Block& block) {
    for (Instruction& instruction : block.instructions) {
      const bool isLoad = isPlainLoad(instruction);
      const bool stopsAll = (!isLoad && !isPure(instruction.op)) || held_.size() == mostLoads;
      std::erase_if(held_, [&](Instruction* load) {
        const bool isDue = stopsAll || feeds(*load, instruction);
        if (isDue) order_.push_back(load);
        return isDue;
      });
      (isLoad && instruction.space == ir::Space::Global ? held_ : order_).push_back(&instruction);
      size_t words = 0;
      for (const Instruction* load : held_) words += load->results.size();
      isCrowded_ |= words >= fewestWords;
    }
    return isCrowded_ ? std::move(order_) : std::vector<Instruction*>{};
  }

private:
  static bool feeds(const Instruction& load, const Instruction& user) {
    bool isUsed = false;
    user.forEachUse(
        [&](ir::Value value) { isUsed |= std::ranges::count(load.results, value) != 0; });
    return isUsed;
  }

  std::vector<Instruction*> order_, held_;
  bool isCrowded_ = false;
};

} // namespace

void sinkLoads(ir::Function& function) {
  for (ir::Block& block : function.blocks) {
    std::vector<Instruction> reordered;
    for (Instruction* instruction : Sinker().run(block))
      reordered.push_back(std::move(*instruction));
    if (!reordered.empty()) block.instructions = std::move(reordered);
  }
}

} // namespace heddle::jit
