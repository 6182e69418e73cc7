#include "ir/passes/narrow.h"

#include "ir/analysis/definitions.h"
#include "ir/builder.h"
#include "ir/edit.h"
#include "ir/passes/phis_first.h"

#include <algorithm>

namespace heddle::ir {
namespace {

/// The sources whose low halves alone decide the low half of the result.
std::span<const Value> wideSources(const Instruction& instruction) {
  const std::span<const Value> sources = instruction.sources;
  switch (instruction.op) {
  case Op::Phi:
  case Op::Move:
  case Op::Add:
  case Op::Sub:
  case Op::Mul:
  case Op::And:
  case Op::Or:
  case Op::Xor: return sources;
  case Op::Shl: return sources.first(1);
  case Op::Select: return sources.subspan(1);
  default: return {};
  }
}

class Narrower {
public:
  Narrower(Function& function, const std::vector<bool>& rebased)
      : function_(function), rebased_(rebased), twins_(function.valueCount()),
        isCloned_(function.valueCount()) {}

  std::vector<Value> run(std::vector<Value> roots) {
    nameTwins(std::move(roots));
    for (BlockId block = 0; block < function_.blocks.size(); ++block) defineTwins(block);
    return std::move(twins_);
  }

private:
  bool isRebased(Value value) const { return value.id < rebased_.size() && rebased_[value.id]; }

  void nameTwins(std::vector<Value> work) {
    const Definitions definitions(function_);
    while (!work.empty()) {
      const Value value = work.back();
      work.pop_back();
      Value& twin = twins_[value.id];
      if (twin) continue;
      if (const auto constant = function_.constantOf(value)) {
        twin = function_.constant(32, *constant);
        continue;
      }
      if (function_.bits(value) == 32 && !isRebased(value)) {
        twin = value;
        continue;
      }
      twin = function_.newValue(32);
      if (!definitions.of(value)) continue;
      const std::span<const Value> sources = wideSources(*definitions.of(value));
      const bool mixes = !isRebased(value) &&
                         std::ranges::any_of(sources, [&](Value from) { return isRebased(from); });
      if (sources.empty() || mixes) continue;
      isCloned_[value.id] = true;
      work.insert(work.end(), sources.begin(), sources.end());
    }
  }

  Instruction clone(const Instruction& original) const {
    Instruction twin = original;
    twin.type = Type::U32;
    twin.results = {twins_[original.result().id]};
    for (const Value& source : wideSources(original))
      twin.sources[&source - original.sources.data()] = twins_[source.id];
    return twin;
  }

  void truncate(Builder& builder, Value value) const {
    if (!twins_[value.id] || twins_[value.id] == value || isCloned_[value.id]) return;
    builder.append({.op = Op::Resize, .type = Type::U32, .sourceType = Type::U64},
                   {twins_[value.id]}, {value});
  }

  void defineTwins(BlockId block) {
    std::vector<Instruction> output;
    Builder builder(function_, output);
    if (block == 0)
      for (const Value parameter : function_.parameters) truncate(builder, parameter);
    for (Instruction& original : function_.blocks[block].instructions) {
      builder.location = original.location;
      output.push_back(original);
      for (const Value result : original.results) {
        if (isCloned_[result.id])
          output.push_back(clone(original));
        else if (isRebased(result) && twins_[result.id])
          builder.append({.op = Op::Move, .type = Type::U32}, {twins_[result.id]},
                         original.sources);
        else
          truncate(builder, result);
      }
    }
    movePhisFirst(output);
    function_.blocks[block].instructions = std::move(output);
  }

  Function& function_;
  const std::vector<bool>& rebased_;
  std::vector<Value> twins_;
  std::vector<bool> isCloned_;
};

} // namespace

std::vector<Value> narrowValues(Function& function, std::vector<Value> roots,
                                const std::vector<bool>& rebased) {
  if (roots.empty()) return {};
  return Narrower(function, rebased).run(std::move(roots));
}

bool narrowAddresses(Function& function) {
  const Definitions definitions(function);
  std::vector<Value> truncations, roots;
  for (const Block& block : function.blocks) {
    for (const Instruction& instruction : block.instructions) {
      if (!isAccess(instruction.op) && instruction.op != Op::ToGeneric) continue;
      const Instruction* resize = definitions.of(instruction.sources[0]);
      if (!resize || resize->op != Op::Resize || bitsOf(resize->type) != 32 ||
          bitsOf(resize->sourceType) != 64)
        continue;
      const Instruction* wide = definitions.of(resize->sources[0]);
      if (!wide || wideSources(*wide).empty()) continue;
      truncations.push_back(resize->result());
      roots.push_back(resize->sources[0]);
    }
  }
  if (roots.empty()) return false;
  const std::vector<Value> twins = narrowValues(function, roots, {});
  std::vector<Value> replacements(twins.size());
  for (size_t i = 0; i < roots.size(); ++i) replacements[truncations[i].id] = twins[roots[i].id];
  replaceUses(function, replacements);
  return true;
}

} // namespace heddle::ir
