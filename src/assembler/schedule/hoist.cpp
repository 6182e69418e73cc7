#include "assembler/schedule/schedule.h"
#include "ir/analysis/definitions.h"
#include "ir/analysis/loops.h"
#include "ir/edit.h"

#include <algorithm>
#include <array>
#include <utility>

namespace heddle::assembler {

using ir::BlockId;
using ir::Value;

namespace {

constexpr std::array files{File::General, File::Predicate};

class Hoister {
public:
  Hoister(Body& body, uint32_t budget)
      : body_(body), blocks_(body.function.blocks),
        dominators_(ir::DominatorTree::dominators(body.function)),
        forest_(body.function, dominators_), budgets_{budget, body.chip.registers.predicates - 2},
        uses_(countUses(body.function)), homes_(uses_.size()), replacements_(uses_.size()) {}

  void run() {
    if (forest_.loops().empty()) return;
    const ir::Liveness liveness(body_.function);
    for (size_t i = 0; i < files.size(); ++i)
      pressures_[i] = pressureByBlock(body_, liveness, files[i]);
    const ir::Definitions definitions(body_.function);
    for (Value value; value.id < homes_.size(); ++value.id)
      homes_[value.id] = definitions.blockOf(value);
    for (auto loop = forest_.loops().rbegin(); loop != forest_.loops().rend(); ++loop)
      hoistFrom(*loop);
    replaceUses(body_.function, replacements_);
  }

private:
  bool isInvariant(const ir::Instruction& instruction, const ir::Loop& loop) const {
    bool invariant = isPure(instruction.op) && !Body::isCopy(instruction);
    instruction.forEachUse(
        [&](Value value) { invariant &= !forest_.contains(loop, homes_[value.id]); });
    return invariant;
  }

  /// Whether an instruction that has already been hoisted does the same.
  bool mergeWithHoisted(const ir::Instruction& instruction) {
    const auto [first, last] = bySources_.equal_range(instruction.sources);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const ir::Instruction& other = hoisted_[entry.second];
      return other.guard == instruction.guard && !body_.formOf(other).steps.empty() &&
             body_.formOf(other) == body_.formOf(instruction);
    });
    if (found == last) return false;
    const ir::Instruction& twin = hoisted_[found->second];
    for (size_t i = 0; i < twin.results.size(); ++i) {
      replacements_[instruction.results[i].id] = twin.results[i];
      uses_[twin.results[i].id] += uses_[instruction.results[i].id];
    }
    return true;
  }

  /// Its results will be live throughout the loop, and sources that only it reads no longer.
  bool reserveRegisters(const ir::Instruction& instruction) {
    std::array<int, 2> growth{};
    for (size_t i = 0; i < files.size(); ++i) {
      for (const Value result : instruction.results) growth[i] += body_.isVirtual(result, files[i]);
      for (const Value source : instruction.sources)
        growth[i] -= body_.isVirtual(source, files[i]) && uses_[source.id] == 1;
      if (growth[i] > 0 && growth[i] > room_[i]) return false;
    }
    room_ = {room_[0] - growth[0], room_[1] - growth[1]};
    return true;
  }

  void hoistFrom(const ir::Loop& loop, BlockId block, BlockId preheader) {
    for (ir::Instruction& instruction : std::exchange(blocks_[block].instructions, {})) {
      instruction.forEachUse([&](Value& value) {
        while (replacements_[value.id]) value = replacements_[value.id];
      });
      const bool invariant = isInvariant(instruction, loop);
      if (invariant && mergeWithHoisted(instruction)) continue;
      if (invariant && reserveRegisters(instruction)) {
        for (const Value result : instruction.results) homes_[result.id] = preheader;
        bySources_.emplace(instruction.sources, hoisted_.size());
        hoisted_.push_back(std::move(instruction));
      } else {
        blocks_[block].instructions.push_back(std::move(instruction));
      }
    }
  }

  void hoistFrom(const ir::Loop& loop) {
    // A value that lives across a call is spilled, which costs more than most instructions.
    for (const BlockId block : loop.blocks)
      if (std::ranges::any_of(blocks_[block].instructions, ir::isCall)) return;
    for (size_t i = 0; i < files.size(); ++i) {
      uint32_t peak = 0;
      for (const BlockId block : loop.blocks) peak = std::max(peak, pressures_[i][block]);
      room_[i] = static_cast<int>(budgets_[i] - peak);
    }
    const std::array initialRoom = room_;
    const BlockId preheader = dominators_.parent(loop.header);
    for (const BlockId block : loop.blocks) {
      const auto leadsTo = [&](BlockId latch) { return dominators_.dominates(block, latch); };
      if (forest_.loopOf(block) == &loop && std::ranges::any_of(loop.latches, leadsTo))
        hoistFrom(loop, block, preheader);
    }
    insertBeforeTerminator(blocks_[preheader], std::exchange(hoisted_, {}));
    bySources_.clear();
    for (size_t i = 0; i < files.size(); ++i)
      for (const BlockId block : loop.blocks)
        pressures_[i][block] += std::max(initialRoom[i] - room_[i], 0);
  }

  Body& body_;
  std::vector<ir::Block>& blocks_;
  const ir::DominatorTree dominators_;
  const ir::LoopForest forest_;
  const std::array<uint32_t, 2> budgets_;
  std::array<std::vector<uint32_t>, 2> pressures_;
  std::vector<uint32_t> uses_;
  std::vector<BlockId> homes_; ///< By value, the block that defines it.
  std::vector<Value> replacements_;
  std::vector<ir::Instruction> hoisted_; ///< From the loop in hand,
  std::array<int, 2> room_{};            ///< which can spare this many more registers.
  std::multimap<std::vector<Value>, size_t> bySources_; ///< Positions in `hoisted_`.
};

} // namespace

void hoistInvariants(Body& body, uint32_t budget) { Hoister(body, budget).run(); }

} // namespace heddle::assembler
