#include "assembler/select/patterns.h"

#include "assembler/body.h"
#include "assembler/select/opcodes.h"
#include "support/bits.h"

#include <algorithm>

namespace heddle::assembler {

using ir::Op;
using ir::Type;
using ir::Value;

Patterns::Patterns(const ir::Function& function, const arch::Chip& chip)
    : definitions(function), uses(countUses(function)), function_(function), chip_(chip) {}

const ir::Instruction* Patterns::match(Value value, std::initializer_list<Op> ops) const {
  const ir::Instruction* definition = definitions.of(value);
  return definition && std::ranges::count(ops, definition->op) != 0 ? definition : nullptr;
}

const ir::Instruction* Patterns::matchSole(Value value, std::initializer_list<Op> ops) const {
  return uses[value.id] == 1 && definitions.blockOf(value) == block_ ? match(value, ops) : nullptr;
}

bool Patterns::endsInConstant(const ir::Instruction* instruction) const {
  return instruction && function_.isConstant(instruction->sources.back());
}

Value Patterns::complemented(Value value) const {
  const ir::Instruction* flip = match(value, {Op::Xor});
  const bool flipsAll =
      flip && function_.constantOf(flip->sources[1]) == lowMask(function_.bits(value));
  return flipsAll ? flip->sources[0] : Value{};
}

void Patterns::take(const ir::Instruction& instruction, bool isModifier) {
  if (std::ranges::count(cover_.parts, &instruction, &Cover::Part::instruction) == 0)
    cover_.parts.push_back({&instruction, isModifier});
}

/// Negation, magnitude, and the choice of halves from a packed register.
void Patterns::takeFloatModifiers(const ir::Instruction& user) {
  for (Value source : user.sources) {
    std::vector<const ir::Instruction*> chain;
    for (const Op op : {Op::FNeg, Op::FAbs, Op::Pack, Op::Unpack}) {
      const ir::Instruction* modifier = match(source, {op});
      if (!modifier) continue;
      const std::vector<Value>& inputs = modifier->sources;
      if (op == Op::Pack && (function_.bits(inputs[0]) != 16 || inputs[0] != inputs[1])) break;
      if (op == Op::Unpack && function_.bits(source) >= 32) break;
      chain.push_back(modifier);
      source = inputs[0];
    }
    for (; !chain.empty(); chain.pop_back()) take(*chain.back(), true);
  }
}

void Patterns::takeComplements(const ir::Instruction& user) {
  for (const Value source : user.sources)
    if (complemented(source)) take(*definitions.of(source), true);
}

/// A narrow multiplier picks its factors out of whole registers.
void Patterns::takeDigits(const ir::Instruction& product) {
  const unsigned bits = chip_.isa.multiplierBits;
  if (bits >= 32) return;
  for (const Value source : product.sources) {
    const ir::Instruction* digit = match(source, {Op::And, Op::Shr});
    const uint64_t constant = digit ? function_.constantOf(digit->sources[1]).value_or(0) : 0;
    if (constant == 0) continue;
    const auto picks = [&](unsigned width) {
      return constant == (digit->op == Op::And ? lowMask(width) : 32 - width);
    };
    if (!picks(16) && !picks(bits)) continue;
    const ir::Instruction* raise =
        digit->op == Op::Shr ? match(digit->sources[0], {Op::Shl}) : nullptr;
    if (raise && raise->sources[1] == digit->sources[1]) take(*raise, true);
    take(*digit, true);
  }
}

void Patterns::coverFloat(const ir::Instruction& root) {
  takeFloatModifiers(root);
  if (chip_.isa.fusedMultiplyAdd || root.type != Type::F32 ||
      (root.op != Op::FAdd && root.op != Op::FSub))
    return;
  for (const Value source : root.sources) {
    const ir::Instruction* product = match(source, {Op::FMul});
    if (!product || product->rounding != ir::Rounding::Zero) continue;
    takeFloatModifiers(*product);
    take(*product);
    cover_.form.mnemonic = "FMAD";
    return;
  }
}

void Patterns::coverSum(const ir::Instruction& root) {
  const auto find = [&](std::initializer_list<Op> ops) {
    const ir::Instruction* second = matchSole(root.sources[1], ops);
    return second ? second : matchSole(root.sources[0], ops);
  };
  const ir::Instruction* shift = find({Op::Shl});
  if (const ir::Instruction* product = find({Op::Mul, Op::MulHigh})) {
    takeDigits(*product);
    take(*product);
    cover_.form = opcodeOf(*product, chip_);
    cover_.form.mnemonic.replace(1, 3, "MAD");
    if (chip_.isa.multiplierBits == 16 && shift && function_.constantOf(shift->sources[1]) == 16) {
      take(*shift, true);
      cover_.form.mnemonic += ".PSL";
    }
  } else if (chip_.isa.scaledAdd && endsInConstant(shift)) {
    take(*shift, true);
    cover_.form.mnemonic = chip_.isa.threeInputAdd ? "LEA" : "ISCADD";
  } else if (const ir::Instruction* sum = find({Op::Add, Op::Sub});
             sum && chip_.isa.threeInputAdd) {
    take(*sum);
    cover_.form.mnemonic = "IADD3";
  }
}

/// One half of a 64-bit sum, with the same half of a shifted index.
void Patterns::coverCarry(const ir::Instruction& root) {
  if (!chip_.isa.scaledAdd) return;
  for (const Value source : {root.sources[1], root.sources[0]}) {
    const ir::Instruction* shift = match(source, {Op::Shl, Op::Shr, Op::FunnelLeft});
    if (!endsInConstant(shift)) continue;
    take(*shift, true);
    cover_.form.mnemonic = shift->op == Op::Shl ? "LEA.X" : "LEA.HI.X";
    return;
  }
}

/// Any tree of logical ops over at most three inputs.
void Patterns::coverLogic(const ir::Instruction& root) {
  if (!chip_.isa.threeInputLogic) return takeComplements(root);
  constexpr size_t treeLimit = 6;
  std::vector<const ir::Instruction*> tree{&root};
  std::vector<Value> leaves = root.sources;
  const auto inputCount = [&](std::vector<Value> values) {
    std::erase_if(values, [&](Value value) {
      return function_.constantOf(value) == lowMask(function_.bits(value));
    });
    std::ranges::sort(values);
    return std::ranges::unique(values).begin() - values.begin();
  };
  for (size_t i = 0; i < leaves.size() && tree.size() < treeLimit;) {
    const ir::Instruction* inner = complemented(leaves[i])
                                       ? definitions.of(leaves[i])
                                       : matchSole(leaves[i], {Op::And, Op::Or, Op::Xor});
    std::vector<Value> grown = leaves;
    if (inner) {
      std::erase(grown, leaves[i]);
      grown.insert(grown.end(), inner->sources.begin(), inner->sources.end());
    }
    if (!inner || inputCount(grown) > 3) {
      ++i;
      continue;
    }
    std::erase(tree, inner);
    tree.push_back(inner);
    leaves = std::move(grown);
  }
  if (tree.size() > 1) cover_.form.mnemonic = root.type == Type::Pred ? "PLOP3" : "LOP3";
  for (; tree.size() > 1; tree.pop_back())
    take(*tree.back(), static_cast<bool>(complemented(tree.back()->result())));
}

/// A comparison combines its answer with one more predicate.
void Patterns::coverPredicateLogic(const ir::Instruction& root) {
  for (const Value source : {root.sources[1], root.sources[0]}) {
    const ir::Instruction* compare = matchSole(source, {Op::Compare, Op::FCompare});
    if (!compare) continue;
    if (compare->op == Op::FCompare) takeFloatModifiers(*compare);
    takeComplements(root);
    take(*compare);
    const std::string combination = cover_.form.mnemonic.substr(cover_.form.mnemonic.find('.'));
    cover_.form = opcodeOf(*compare, chip_);
    cover_.form.mnemonic += combination;
    return;
  }
  coverLogic(root);
}

/// The upper halves decide a 64-bit comparison, unless they are equal.
void Patterns::coverWideCompare(const ir::Instruction& root) {
  const ir::Instruction* equal = match(root.sources[0], {Op::Compare});
  const ir::Instruction* high = match(root.sources[2], {Op::Compare});
  if (!equal || !high || equal->sources != high->sources) return;
  take(*equal);
  take(*high);
  cover_.form = opcodeOf(*high, chip_);
  cover_.form.mnemonic += ".EX";
}

Cover Patterns::cover(const ir::Instruction& root, ir::BlockId block) {
  block_ = block;
  cover_ = {opcodeOf(root, chip_)};
  const ir::Family family = info(root.op).family;
  if (family == ir::Family::Float || family == ir::Family::Transcendental ||
      family == ir::Family::Convert)
    coverFloat(root);
  switch (root.op) {
  case Op::Add:
  case Op::Sub: coverSum(root); break;
  case Op::AddCarry: coverCarry(root); break;
  case Op::Mul: takeDigits(root); break;
  case Op::And:
  case Op::Or:
  case Op::Xor: root.type == Type::Pred ? coverPredicateLogic(root) : coverLogic(root); break;
  case Op::Select:
    if (root.type == Type::Pred) coverWideCompare(root);
    break;
  case Op::Vote:
  case Op::Barrier: takeComplements(root); break;
  case Op::Load:
  case Op::Store:
    if (const ir::Instruction* base = match(root.sources[0], {Op::FrameAddress})) take(*base);
    break;
  default: break;
  }
  take(root, root.op == Op::BitExtract || root.op == Op::BitInsert);
  return std::move(cover_);
}

} // namespace heddle::assembler
