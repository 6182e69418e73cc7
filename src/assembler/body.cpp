#include "assembler/body.h"

#include <algorithm>

namespace heddle::assembler {

using ir::Value;

Value Body::add(Register home) {
  const Value value = function.newValue(home.file == File::Predicate ? 1 : 32);
  homes_.resize(value.id + 1);
  homes_[value.id] = home;
  return value;
}

Value Body::newValue(File file) { return add({file, unassigned}); }

Value Body::physical(Register location) {
  Value& value = physicals_[location];
  if (!value) value = add(location);
  return value;
}

std::optional<Register> Body::registerOf(Value value) const {
  const std::optional<Register> home = value.id < homes_.size() ? homes_[value.id] : std::nullopt;
  return home && home->index != unassigned ? home : std::nullopt;
}

bool Body::hasVirtual(File file) const {
  return std::ranges::count(homes_, std::optional(Register{file, unassigned})) != 0;
}

ir::Instruction Body::makeInstruction(Form form, const ir::Operation& operation) {
  forms_.push_back(std::move(form));
  return {{.op = operation.op,
           .space = operation.space,
           .order = operation.order,
           .cache = operation.cache,
           .index = static_cast<uint32_t>(forms_.size() - 1)}};
}

ir::Instruction Body::makeCopy(Value to, Value from, const ir::Location& location) {
  return {{.op = ir::Op::Move}, {to}, {from}, {}, location};
}

void Body::tie(ir::Instruction& instruction, Value old) {
  instruction.mode = 1;
  instruction.sources.push_back(old);
}

std::vector<uint32_t> pressureByBlock(const Body& body, const ir::Liveness& liveness, File file) {
  std::vector<uint32_t> pressures;
  std::vector<ir::BlockId> liveIn(body.function.valueCount(), ir::noBlock);
  for (ir::BlockId block = 0; block < body.function.blocks.size(); ++block) {
    uint32_t count = 0, most = 0;
    const auto enliven = [&](Value value) {
      if (!body.isVirtual(value, file) || liveIn[value.id] == block) return;
      liveIn[value.id] = block;
      most = std::max(most, ++count);
    };
    std::ranges::for_each(liveness.out[block], enliven);
    const std::vector<ir::Instruction>& code = body.function.blocks[block].instructions;
    for (auto at = code.rbegin(); at != code.rend(); ++at) {
      std::ranges::for_each(at->results, enliven);
      if (at->op == ir::Op::Phi) continue;
      // A tied result whose old value lives on is copied first, while the sources are still wanted.
      const bool copies = Body::isTied(*at) && liveIn[at->sources.back().id] == block;
      if (copies) at->forEachUse(enliven);
      for (const Value result : at->results) count -= body.isVirtual(result, file);
      at->forEachUse(enliven);
    }
    pressures.push_back(most);
  }
  return pressures;
}

uint32_t pressureOf(const Body& body, const ir::Liveness& liveness, File file) {
  return std::ranges::max(pressureByBlock(body, liveness, file));
}

std::vector<uint32_t> countUses(const ir::Function& function) {
  std::vector<uint32_t> uses(function.valueCount());
  for (const ir::Block& block : function.blocks)
    for (const ir::Instruction& instruction : block.instructions)
      instruction.forEachUse([&](Value value) { ++uses[value.id]; });
  return uses;
}

} // namespace heddle::assembler
