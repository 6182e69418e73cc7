#include "check/tags.h"

#include "check/value_uses.h"
#include "ir/builder.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <utility>

namespace heddle::check {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Space;
using ir::Value;

/// Whether an op puts parts side by side, so that garbage in one may be spare bits.
bool combinesFields(Op op) {
  return op == Op::Pack || op == Op::Permute || op == Op::BitInsert || op == Op::Logic3 ||
         op == Op::And || op == Op::Or;
}

bool bringsGarbage(const ir::Operation& operation) {
  if (operation.op != Op::Load)
    return operation.op == Op::Shuffle || info(operation.op).family == ir::Family::Texture;
  const Space space = operation.space;
  return space != Space::Const && space != Space::Local && space != Space::Param;
}

/// The results of the instructions that pass `isSeed`, and all that is computed from those.
template <class IsSeed>
std::vector<bool> spreadFrom(const ir::Function& function, IsSeed isSeed) {
  std::vector<bool> marks(function.valueCount());
  for (bool changed = true; std::exchange(changed, false);)
    for (const ir::Block& block : function.blocks)
      for (const Instruction& instruction : block.instructions) {
        const bool inherits =
            (isPure(instruction.op) || instruction.op == Op::Phi) &&
            std::ranges::any_of(instruction.sources, [&](Value v) { return marks[v.id]; });
        if (!inherits && !isSeed(instruction)) continue;
        for (const Value result : instruction.results) {
          changed |= !marks[result.id];
          marks[result.id] = true;
        }
      }
  return marks;
}

/// A merge fetches the next key of whichever list it took from, and goes on comparing past their
/// ends. So what is only sometimes loaded from shared memory may be compared, garbage or not.
std::vector<bool> findMergeKeys(const ir::Function& function) {
  const ir::Definitions definitions(function);
  return spreadFrom(function, [&](const Instruction& choice) {
    return (choice.op == Op::Phi || choice.op == Op::Select) &&
           std::ranges::any_of(choice.sources, [&](Value source) {
             const Instruction* load = definitions.of(source);
             return load && load->op == Op::Load && load->space != Space::Global;
           });
  });
}

class Tagger {
public:
  Tagger(ProbedKernel& kernel, uint32_t index)
      : kernel_(kernel), index_(index), function_(kernel.code.functions[index].code),
        clean_(function_.constant(tagBits, 0)), tags_(function_.valueCount(), clean_) {}

  void run() {
    for (ir::Block& block : function_.blocks) {
      std::vector<Instruction> old = std::exchange(block.instructions, {});
      builder_.setOutput(block.instructions);
      prints_ = std::ranges::any_of(old, [&](const Instruction& other) {
        return other.op == Op::Call &&
               kernel_.code.functions[other.index].declaration.name == "vprintf";
      });
      for (Instruction& instruction : old) {
        builder_.location = instruction.location;
        visit(instruction);
        block.instructions.push_back(instruction);
        if (instruction.op == Op::Probe && kernel_.sites[instruction.index].role == Site::Fetched)
          takeTags(fetched_);
      }
    }
    for (ir::Block& block : function_.blocks) addPhis(block);
    ir::simplify(function_);
    dropUnreadResults();
  }

private:
  Value tagOf(Value value) const {
    return value && value.id < tags_.size() ? tags_[value.id] : clean_;
  }
  Value either(Value a, Value b) {
    return a == clean_ || a == b ? b : b == clean_ ? a : builder_.binary(Op::Max, a, b);
  }
  Value both(Value a, Value b) {
    return a == clean_ || a == b ? a : b == clean_ ? b : builder_.binary(Op::Min, a, b);
  }
  Value choose(Value condition, Value a, Value b) {
    return a == b ? a : builder_.select(condition, a, b);
  }
  Value anyOf(std::span<const Value> values) {
    Value tag = clean_;
    for (const Value value : values) tag = either(tag, tagOf(value));
    return tag;
  }
  /// Of those that are not constants.
  Value allOf(std::span<const Value> values) {
    Value tag;
    for (const Value value : values)
      if (!function_.isConstant(value)) tag = tag ? both(tag, tagOf(value)) : tagOf(value);
    return tag ? tag : clean_;
  }

  /// A predicate that settles an `and` or an `or` hides the other.
  Value tagOfLogic(const Instruction& logic) {
    const auto unlessHidden = [&](Value own, Value other) {
      return logic.op == Op::And ? choose(other, tagOf(own), clean_)
                                 : choose(other, clean_, tagOf(own));
    };
    const Value a = logic.sources[0], b = logic.sources[1];
    return either(allOf(logic.sources), either(unlessHidden(a, b), unlessHidden(b, a)));
  }

  /// As in the first store to a bit-field, which keeps the rest of its word.
  bool setsField(const Instruction& logic) const {
    const auto constant = function_.constantOf(logic.sources[1]);
    return constant && (logic.op == Op::Or || *constant >> (function_.bits(logic.result()) - 1));
  }

  Value tagOfPure(const Instruction& pure) {
    const std::vector<Value>& sources = pure.sources;
    if (pure.op == Op::Select)
      return either(tagOf(sources[0]), choose(sources[0], tagOf(sources[1]), tagOf(sources[2])));
    if ((pure.op == Op::Compare || pure.op == Op::FCompare) &&
        std::ranges::any_of(sources, [&](Value source) { return isMergeKey_[source.id]; }))
      return clean_;
    if (pure.op == Op::And || pure.op == Op::Or) {
      if (function_.bits(pure.result()) == 1) return tagOfLogic(pure);
      if (setsField(pure)) return clean_;
    }
    return combinesFields(pure.op) ? allOf(sources) : anyOf(sources);
  }

  void visit(Instruction& instruction) {
    const std::vector<Value>& sources = instruction.sources;
    switch (instruction.op) {
    case Op::Phi:
      if (mayBeGarbage_[instruction.result().id])
        tags_[instruction.result().id] = function_.newValue(tagBits);
      return;
    case Op::Probe: return extendProbe(instruction);
    case Op::Load: return takeTags(instruction.results);
    case Op::Shuffle: return takeTags(std::span(instruction.results).first(1));
    case Op::Store:
      // The arguments of printf go through local memory, which has no tags.
      if (instruction.space == Space::Local && prints_) use(instruction, anyOf(sources));
      return;
    case Op::Call:
      if (!kernel_.code.functions[instruction.index].code.blocks.empty()) return;
      [[fallthrough]];
    case Op::Branch:
    case Op::Barrier:
    case Op::WarpReduce: return use(instruction, anyOf(sources));
    default: break;
    }
    if (info(instruction.op).family == ir::Family::Texture) fetched_ = instruction.results;
    if (!isPure(instruction.op)) return;
    const Value tag = tagOfPure(instruction);
    for (const Value result : instruction.results) tags_[result.id] = tag;
  }

  void extendProbe(Instruction& probe) {
    Site& site = kernel_.sites[probe.index];
    const bool isShuffle = site.operation.op == Op::Shuffle;
    const bool isLoad = site.operation.op == Op::Load && bringsGarbage(site.operation);
    if (isShuffle || isLoad || site.role == Site::Fetched) {
      // Nothing waits for what it gives, which the JIT must know of a probe in a loop.
      probe.cache = ir::CacheHint::ReadOnly;
      probe.results = {answer_ = function_.newValue(32)};
    }
    const Value tag = isShuffle                     ? tagOf(probe.sources[1])
                      : site.role <= Site::Indirect ? tagOfAccess(site, probe)
                                                    : clean_;
    if (isShuffle) probe.sources[1] = tag;
    if (isShuffle || tag == clean_) return;
    site.hasTags = true;
    probe.sources.push_back(tag);
  }

  Value tagOfAccess(const Site& site, const Instruction& probe) {
    const std::span operands(probe.sources);
    const size_t firstValue = site.valueRow != 0 ? site.valueRow : operands.size();
    const std::span values = operands.subspan(firstValue);
    const Value steering = either(anyOf(operands.first(firstValue)), tagOf(probe.guard));
    // Of a vector that stays in shared memory, some elements may be sound.
    const bool leavesBlock = site.operation.space == Space::Global || site.role == Site::Indirect;
    const Value stored = leavesBlock ? anyOf(values) : allOf(values);
    if (steering == clean_) return stored;
    return builder_.select(isSet(steering), builder_.binary(Op::Or, steering, steersAccess),
                           stored);
  }

  Value isSet(Value tag) { return builder_.compare(ir::Comparison::Ne, tag, clean_); }

  /// From the last probe, if that was the instruction's own.
  void takeTags(std::span<const Value> results) {
    const Value answer = std::exchange(answer_, {});
    if (!answer) return;
    const Value tag = builder_.resize(answer, tagBits);
    const Value elements = builder_.resize(builder_.binary(Op::Shr, answer, tagBits), tagBits);
    for (size_t index = 0; index < results.size(); ++index)
      tags_[results[index].id] =
          results.size() == 1
              ? tag
              : builder_.select(isSet(builder_.binary(Op::And, elements, 1U << index)), tag,
                                clean_);
  }

  void use(const Instruction& user, Value tag) {
    if (tag == clean_) return;
    const Value isGarbage = isSet(tag);
    const Value guard = user.guard ? builder_.binary(Op::And, isGarbage, user.guard) : isGarbage;
    builder_.append({.op = Op::Probe, .index = static_cast<uint32_t>(kernel_.sites.size())}, {},
                    {tag}, guard);
    kernel_.sites.push_back(
        {.role = Site::Use, .function = index_, .operation = user, .location = user.location});
  }

  void addPhis(ir::Block& block) {
    std::vector<Instruction> phis;
    for (const Instruction& phi : phisOf(block)) {
      if (tagOf(phi.result()) == clean_) continue;
      std::vector<Value> sources;
      for (const Value source : phi.sources) sources.push_back(tagOf(source));
      phis.push_back(makePhi(function_, tagOf(phi.result()), std::move(sources)));
    }
    prepend(block, std::move(phis));
  }

  void dropUnreadResults() {
    const ValueUses uses(function_);
    for (ir::Block& block : function_.blocks)
      for (Instruction& instruction : block.instructions)
        if (instruction.op == Op::Probe && !uses.areRead(instruction.results))
          instruction.results.clear();
  }

  ProbedKernel& kernel_;
  const uint32_t index_;
  ir::Function& function_;
  const Value clean_;
  const std::vector<bool> mayBeGarbage_ = spreadFrom(function_, bringsGarbage);
  const std::vector<bool> isMergeKey_ = findMergeKeys(function_);
  std::vector<Value> tags_; ///< By value.
  std::vector<Instruction> unplaced_;
  ir::Builder builder_{function_, unplaced_};
  bool prints_ = false; ///< Of the block in hand.
  Value answer_;
  std::vector<Value> fetched_;
};

} // namespace

void addTags(ProbedKernel& kernel, uint32_t function) {
  if (!kernel.code.functions[function].code.blocks.empty()) Tagger(kernel, function).run();
}

} // namespace heddle::check
