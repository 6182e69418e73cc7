#include "ir/analysis/definitions.h"
#include "ir/builder.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "ir/passes/phis_first.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

bool packsHalves(const Function& function, const Instruction& instruction) {
  return instruction.op == Op::Pack && instruction.sources.size() == 2 &&
         function.bits(instruction.result()) == 64;
}

/// Works back from each pack. A pair's whole is defined just after the later of its halves.
class PairFuser {
public:
  explicit PairFuser(Function& function) : function_(function), definitions_(function) {}

  void run() {
    std::vector<Value> replacements(function_.valueCount());
    for (const Block& block : function_.blocks)
      for (const Instruction& instruction : block.instructions)
        if (packsHalves(function_, instruction))
          replacements[instruction.result().id] =
              wholeOf(instruction.sources[0], instruction.sources[1]);
    while (!work_.empty()) {
      const auto [low, high] = work_.back();
      work_.pop_back();
      define(low, high);
    }
    for (BlockId block = 0; block < function_.blocks.size(); ++block) insertWholes(block);
    replaceUses(function_, replacements);
  }

private:
  /// A block, and how many of its instructions come before.
  using Place = std::pair<BlockId, size_t>;

  Value wholeOf(Value low, Value high) {
    Value& whole = wholes_[{low, high}];
    if (!whole) {
      whole = function_.newValue(64);
      work_.emplace_back(low, high);
    }
    return whole;
  }

  Place placeAfter(Value value) const {
    const BlockId block = definitions_.blockOf(value);
    const Instruction* definition = definitions_.of(value);
    return {block, definition ? definition - function_.blocks[block].instructions.data() + 1 : 0};
  }

  const Instruction* match(Value value, Op op) const {
    const Instruction* definition = definitions_.of(value);
    return definition && definition->op == op && definition->result() == value ? definition
                                                                               : nullptr;
  }

  /// The value that `op` shifts by `count` to give `value`, if any.
  Value shifted(Value value, Op op, uint64_t count, bool isSigned = false) const {
    const Instruction* shift = match(value, op);
    const bool matches = shift && function_.constantOf(shift->sources[1]) == count &&
                         ir::isSigned(shift->type) == isSigned;
    return matches ? shift->sources[0] : Value{};
  }

  /// The upper half that gives `high` when the pair that it makes with `low` is shifted left.
  Value unshiftedHigh(Value high, Value low, uint64_t count) {
    if (const Instruction* funnel = match(high, Op::FunnelLeft))
      return funnel->sources[0] == low && function_.constantOf(funnel->sources[2]) == count
                 ? funnel->sources[1]
                 : Value{};
    if (shifted(high, Op::Shr, 32 - count) == low) return function_.constant(32, 0);
    if (const Instruction* both = match(high, Op::Or))
      for (const size_t side : {0, 1})
        if (shifted(both->sources[side], Op::Shr, 32 - count) == low)
          return shifted(both->sources[1 - side], Op::Shl, count);
    return {};
  }

  /// How much two values look like the halves of one. Any pairing is right, but only the true one
  /// lets the arithmetic before it be fused.
  int kinship(Value low, Value high) {
    constexpr int certain = 4, likely = 2;
    const Instruction *first = definitions_.of(low), *second = definitions_.of(high);
    if (!first || !second) {
      if (function_.isConstant(low) && function_.isConstant(high)) return likely;
      return function_.constantOf(high) == 0 ? 1 : 0;
    }
    if (first == second || shifted(high, Op::Shr, 31, true) == low) return certain;
    if (first->op == Op::Shl)
      return std::ranges::count(second->sources, first->sources[0]) != 0 ? certain : 0;
    if (first->op != second->op) return 0;
    if (first->op == Op::AddCarry || first->op == Op::SubBorrow)
      return second->sources[2] == first->results[1] ? certain : 0;
    return first->op == Op::Load && second->offset == first->offset + 4 ? certain : likely;
  }

  /// The cross terms of a 64-bit product are added to its upper half alone.
  Value fuseUpperSum(Builder& builder, Value low, Value high, unsigned depth = 2) {
    const Instruction* sum = depth != 0 ? match(high, Op::Add) : nullptr;
    for (size_t side = 0; sum && side < 2; ++side) {
      const Value upper = sum->sources[side];
      const Instruction* halves = definitions_.of(upper);
      const Value whole =
          halves && halves->op == Op::Unpack && halves->results == std::vector{low, upper}
              ? halves->sources[0]
              : fuseUpperSum(builder, low, upper, depth - 1);
      if (!whole) continue;
      const Value term = builder.binary(Op::Shl, builder.resize(sum->sources[1 - side], 64), 32);
      return builder.binary(Op::Add, whole, term);
    }
    return {};
  }

  /// For halves made by the same op.
  Value fuseAlike(Builder& builder, const Instruction& low, const Instruction& high) {
    const auto whole = [&](size_t source) {
      return wholeOf(low.sources[source], high.sources[source]);
    };
    switch (low.op) {
    case Op::Select:
      if (low.sources[0] != high.sources[0]) return {};
      return builder.compute({.op = Op::Select, .type = Type::U64}, 64,
                             {low.sources[0], whole(1), whole(2)});
    case Op::AddCarry:
    case Op::SubBorrow:
      if (high.sources[2] != low.results[1] || function_.constantOf(low.sources[2]) != 0) return {};
      if (const Value a = low.sources[0], b = low.sources[1], x = high.sources[0],
          y = high.sources[1];
          low.op == Op::AddCarry && kinship(a, y) + kinship(b, x) > kinship(a, x) + kinship(b, y)) {
        const Value first = wholeOf(a, y);
        return builder.binary(Op::Add, first, wholeOf(b, x));
      }
      return builder.compute({.op = low.op == Op::AddCarry ? Op::Add : Op::Sub, .type = Type::U64},
                             64, {whole(0), whole(1)});
    case Op::Load:
      if (low.space != Space::Param || high.space != Space::Param || low.guard || high.guard ||
          !function_.isConstant(low.sources[0]) || low.sources != high.sources ||
          low.offset % 8 != 0 || high.offset != low.offset + 4)
        return {};
      return builder.compute(
          {.op = Op::Load, .type = Type::B64, .space = Space::Param, .offset = low.offset}, 64,
          low.sources);
    default: return {};
    }
  }

  Value fuse(Builder& builder, Value low, Value high) {
    if (function_.constantOf(high) == 0) return builder.resize(low, 64);
    if (shifted(high, Op::Shr, 31, true) == low) return builder.resize(low, 64, true);
    if (const Instruction* shift = match(low, Op::Shl)) {
      const uint64_t count = function_.constantOf(shift->sources[1]).value_or(32);
      if (const Value upper = count < 32 ? unshiftedHigh(high, shift->sources[0], count) : Value{})
        return builder.binary(Op::Shl, wholeOf(shift->sources[0], upper), count);
    }
    const Instruction *product = match(low, Op::Mul), *upper = match(high, Op::MulHigh);
    if (product && upper && product->sources == upper->sources) {
      const Value a = builder.resize(product->sources[0], 64, isSigned(upper->type));
      return builder.binary(Op::Mul, a,
                            builder.resize(product->sources[1], 64, isSigned(upper->type)));
    }
    if (const Value sum = fuseUpperSum(builder, low, high)) return sum;
    const Instruction* first = definitions_.of(low);
    const Instruction* second = first && first->result() == low ? match(high, first->op) : nullptr;
    if (const Value alike = second ? fuseAlike(builder, *first, *second) : Value{}) return alike;
    // The sign or the overflow of an index, whose lower half has had other bits put in.
    if (!match(high, Op::Shr) && !match(high, Op::FunnelLeft)) return {};
    const Value lower = builder.resize(low, 64);
    return builder.binary(Op::Add, lower, builder.binary(Op::Shl, builder.resize(high, 64), 32));
  }

  void define(Value low, Value high) {
    const Value whole = wholes_[{low, high}];
    const Place place = std::max(placeAfter(low), placeAfter(high));
    std::vector<Instruction>& output = additions_[place];
    const Instruction *first = match(low, Op::Phi), *second = match(high, Op::Phi);
    if (first && second && definitions_.blockOf(low) == definitions_.blockOf(high)) {
      std::vector<Value> sources;
      for (size_t i = 0; i < first->sources.size(); ++i)
        sources.push_back(wholeOf(first->sources[i], second->sources[i]));
      output.push_back(makePhi(function_, whole, std::move(sources)));
      return;
    }
    Builder builder(function_, output);
    builder.location =
        function_.blocks[place.first].instructions[std::max<size_t>(place.second, 1) - 1].location;
    if (fuse(builder, low, high))
      output.back().results = {whole};
    else
      builder.append({.op = Op::Pack, .type = Type::B64}, {whole}, {low, high});
  }

  void insertWholes(BlockId block) {
    std::vector<Instruction>& output = function_.blocks[block].instructions;
    auto next = additions_.lower_bound({block, 0});
    if (next == additions_.end() || next->first.first != block) return;
    std::vector<Instruction> input = std::exchange(output, {});
    for (size_t position = 0; position < input.size(); ++position) {
      if (next != additions_.end() && next->first == Place{block, position})
        std::ranges::move((next++)->second, std::back_inserter(output));
      output.push_back(std::move(input[position]));
    }
    movePhisFirst(output);
  }

  Function& function_;
  const Definitions definitions_;
  std::map<std::pair<Value, Value>, Value> wholes_;
  std::vector<std::pair<Value, Value>> work_;
  std::map<Place, std::vector<Instruction>> additions_;
};

} // namespace

void fusePairs(Function& function) { PairFuser(function).run(); }

} // namespace heddle::ir
