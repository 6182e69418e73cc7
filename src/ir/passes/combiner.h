#pragma once

#include "ir/function.h"

#include <deque>
#include <unordered_map>

namespace heddle::ir {

class DominatorTree;

/// Rebuilds the instructions of an SSA function, given to it in a preorder of the dominator tree.
/// Each is reduced by algebra, or merged with an equal one that dominates it.
class Combiner {
public:
  Combiner(Function& function, const DominatorTree& dominators)
      : function_(function), dominators_(dominators) {}

  void startBlock(BlockId block) { block_ = block; }
  void add(Instruction instruction);
  void replace(Value value, Value by);
  /// What stands for `value` now.
  Value resolve(Value value) const;
  /// The predicate of which `value` is the negation, if any.
  Value negated(Value value) const;
  /// Appends the instructions to their blocks.
  void finish();

private:
  struct Entry {
    Instruction instruction;
    BlockId block;
  };
  struct Hash {
    size_t operator()(const Instruction* instruction) const;
  };
  struct Equal {
    bool operator()(const Instruction* a, const Instruction* b) const;
  };

  /// The definition of `value`, if its op is `op`.
  const Instruction* match(Value value, Op op) const;
  /// The same, if its second source is a constant, as (first source, constant).
  std::optional<std::pair<Value, uint64_t>> matchConstant(Value value, Op op) const;
  Value make(const Operation& operation, unsigned bits, std::vector<Value> sources);
  Value binary(Op op, Value a, Value b);
  Value binary(Op op, Value a, uint64_t b);
  Value resize(Value a, unsigned bits, bool isSigned);

  void canonicalise(Instruction& instruction) const;
  void mergeOrKeep(Instruction instruction);
  void foldOffset(Instruction& access);
  std::pair<Value, uint64_t> splitAddend(Value value, unsigned depth);
  bool reduceUnpack(const Instruction& unpack);

  // Each gives a value equal to the instruction's result, or none.
  Value reduce(const Instruction& instruction);
  Value fold(const Instruction& instruction);
  Value reduceWithConstant(const Instruction& instruction, uint64_t b);
  Value reduceSameSources(const Instruction& instruction);
  Value reduceCompare(const Instruction& compare, uint64_t b);
  Value reduceSelect(const Instruction& select);
  Value reduceResize(const Instruction& instruction);
  Value reducePack(const Instruction& pack);

  Function& function_;
  const DominatorTree& dominators_;
  BlockId block_ = 0;
  Location location_;
  std::deque<Entry> entries_;
  std::vector<const Instruction*> definitions_;
  std::vector<Value> replacements_;
  std::unordered_map<const Instruction*, BlockId, Hash, Equal> available_;
};

} // namespace heddle::ir
