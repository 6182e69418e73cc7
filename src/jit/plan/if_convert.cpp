#include "jit/plan/if_convert.h"

#include "ir/analysis/definitions.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "jit/plan/rewrite.h"
#include "support/bits.h"

#include <map>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// About what the host does in the time of one misprediction.
constexpr size_t longestArm = 64;
constexpr uint64_t mostRounds = 3;

bool isSpeculable(const ir::Function& function, const ir::Block& block) {
  return std::ranges::all_of(block.instructions, [&](const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::Load && instruction.space == ir::Space::Param)
      return function.isConstant(instruction.sources[0]) && !instruction.guard;
    const bool isSlow = info(op).family == ir::Family::Transcendental || op == Op::Div ||
                        op == Op::Rem || op == Op::FDiv || op == Op::Sqrt;
    return (isPure(op) && !isSlow) || isPlainGlobalAccess(instruction) || op == Op::Phi ||
           op == Op::Jump || op == Op::Branch;
  });
}

/// By value: whether it depends on global memory.
std::vector<bool> findLoaded(const ir::Function& function) {
  std::vector<bool> isLoaded(function.valueCount());
  for (bool changed = true; std::exchange(changed, false);) {
    for (const ir::Block& block : function.blocks) {
      for (const Instruction& instruction : block.instructions) {
        bool depends = instruction.space == ir::Space::Global;
        for (const Value source : instruction.sources) depends |= isLoaded[source.id];
        for (const Value result : instruction.results)
          if (depends && !isLoaded[result.id]) isLoaded[result.id] = changed = true;
      }
    }
  }
  return isLoaded;
}

/// The value that is not zero whenever `from` branches to `to`, if its condition says so.
Value nonZeroOnEdge(const ir::Function& function, const ir::Definitions& definitions, BlockId from,
                    BlockId to) {
  const ir::Block& block = function.blocks[from];
  if (block.terminator().op != Op::Branch) return {};
  const Instruction* test = definitions.of(block.terminator().sources[0]);
  const auto wanted = block.successors[0] == to ? ir::Comparison::Ne : ir::Comparison::Eq;
  const bool tells = test && test->op == Op::Compare && test->mode == asMode(wanted) &&
                     function.constantOf(test->sources[1]) == 0;
  return tells ? test->sources[0] : Value{};
}

/// If a block is a loop that counts `n & mask` down to zero, and is skipped for zero: `n & mask`.
Value remainderOf(const ir::Function& function, const ir::Definitions& definitions, BlockId loop) {
  const ir::Block& block = function.blocks[loop];
  if (std::ranges::count(block.successors, loop) == 0 || block.predecessors.size() != 2) return {};
  const Instruction* step = definitions.of(nonZeroOnEdge(function, definitions, loop, loop));
  if (!step || step->op != Op::Add ||
      function.constantOf(step->sources[1]) != lowMask(function.bits(step->result())))
    return {};
  const Instruction* counter = definitions.of(step->sources[0]);
  const size_t back = function.predecessorIndex(loop, loop);
  if (!counter || counter->op != Op::Phi || definitions.blockOf(counter->result()) != loop ||
      counter->sources[back] != step->result())
    return {};
  const Value start = counter->sources[1 - back];
  const Instruction* masking = definitions.of(start);
  const BlockId preheader = block.predecessors[1 - back];
  const std::vector<BlockId>& before = function.blocks[preheader].predecessors;
  const bool isRemainder =
      masking && masking->op == Op::And && function.constantOf(masking->sources[1]) == mostRounds &&
      before.size() == 1 && nonZeroOnEdge(function, definitions, before[0], preheader) == start;
  return isRemainder ? start : Value{};
}

/// Works out from the number of rounds what leaves a closed loop after counting in it.
void closeCounters(ir::Function& function, BlockId loop, BlockId exit, Value rounds) {
  const ir::Block& body = function.blocks[loop];
  const size_t back = function.predecessorIndex(loop, loop);
  std::vector<Value> replacements(function.valueCount());
  std::vector<Instruction> added;
  ir::Builder builder(function, added);
  for (const Instruction& leaving : phisOf(function.blocks[exit])) {
    const auto step = std::ranges::find(body.instructions, std::vector{leaving.sources[0]},
                                        &Instruction::results);
    if (step == body.instructions.end() || step->op != Op::Add ||
        !function.isConstant(step->sources[1]))
      continue;
    for (const Instruction& phi : phisOf(body)) {
      if (phi.result() != step->sources[0] || phi.sources[back] != step->result()) continue;
      const Value count = builder.resize(rounds, function.bits(phi.result()));
      replacements[leaving.result().id] = builder.binary(
          Op::Add, phi.sources[1 - back], builder.binary(Op::Mul, count, step->sources[1]));
    }
  }
  insert(function.blocks[exit], phisOf(function.blocks[exit]).size(), std::move(added));
  ir::replaceUses(function, replacements);
}

/// Replaces a closed loop of one block by a copy for each round that it can make.
void unroll(ir::Function& function, BlockId loop, Value rounds) {
  const ir::Block body = function.blocks[loop];
  const size_t back = function.predecessorIndex(loop, loop),
               way = body.successors[0] == loop ? 1 : 0;
  const BlockId exit = body.successors[way];
  closeCounters(function, loop, exit, rounds);
  const size_t leaving = function.predecessorIndex(loop, exit);
  Copier copier(function);

  BlockId previous = body.predecessors[1 - back];
  ir::removeEdge(function, previous, loop);
  for (uint64_t round = 0; round < mostRounds; ++round) {
    std::map<Value, Value> entering;
    for (const Instruction& phi : phisOf(body))
      entering[phi.result()] = copier.of(phi.sources[round == 0 ? 1 - back : back]);
    copier.copies = std::move(entering);
    const BlockId copy = function.newBlock();
    for (const Instruction& instruction : body.instructions)
      if (instruction.op != Op::Phi)
        function.blocks[copy].instructions.push_back(copier.copy(instruction));
    function.addEdge(previous, copy);
    if (round != 0 && way == 1) std::ranges::reverse(function.blocks[previous].successors);
    function.addEdge(copy, exit);
    for (Instruction& phi : phisOf(function.blocks[exit]))
      phi.sources.push_back(copier.of(phi.sources[leaving]));
    previous = copy;
  }
  function.blocks[previous].terminator() = ir::makeJump(body.terminator().location);
}

void unrollRemainders(ir::Function& function) {
  ir::normaliseLoops(function);
  ir::closeLoops(function);
  std::map<BlockId, Value> loops;
  const ir::Definitions definitions(function);
  const std::vector<bool> isLoaded = findLoaded(function);
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    const ir::Block& block = function.blocks[id];
    const size_t size = block.instructions.size() - phisOf(block).size();
    const Value rounds = remainderOf(function, definitions, id);
    if (isLoaded[rounds.id] && mostRounds * size <= longestArm && isSpeculable(function, block))
      loops[id] = rounds;
  }
  for (const auto& [loop, rounds] : loops) unroll(function, loop, rounds);
  ir::simplify(function);
}

/// Whether `id` is a side of a branch that could run whichever way the branch goes.
bool isArm(const ir::Function& function, BlockId id) {
  const ir::Block& block = function.blocks[id];
  return block.predecessors.size() == 1 && block.terminator().op == Op::Jump &&
         phisOf(block).empty() && isSpeculable(function, block);
}

/// Moves the arms of a branch up before it, if they are short and meet at once.
bool flatten(ir::Function& function, BlockId head) {
  std::array<BlockId, 2> arms{}, ends{};
  size_t size = 0;
  for (const size_t side : {0, 1}) {
    arms[side] = ends[side] = function.blocks[head].successors[side];
    if (!isArm(function, arms[side])) continue;
    ends[side] = function.blocks[arms[side]].successors[0];
    size += function.blocks[arms[side]].instructions.size();
  }
  const BlockId join = ends[0];
  if (ends[1] != join || size > longestArm) return false;
  for (BlockId& arm : arms)
    if (arm == join) arm = ir::splitEdge(function, head, join);

  std::vector<Instruction>& output = function.blocks[head].instructions;
  const Instruction branch = std::move(output.back());
  output.pop_back();
  ir::Builder builder(function, output);
  builder.location = branch.location;
  const Value condition = branch.sources[0];
  for (const BlockId arm : arms) {
    const Value isTaken = arm == arms[0] ? condition : builder.invert(condition);
    for (Instruction& instruction :
         std::exchange(function.blocks[arm].instructions, {ir::makeJump(branch.location)})) {
      Value& guard = instruction.guard;
      if (isPlainGlobalAccess(instruction))
        guard = guard ? builder.binary(Op::And, guard, isTaken) : isTaken;
      if (instruction.op != Op::Jump) output.push_back(std::move(instruction));
    }
  }
  for (Instruction& phi : phisOf(function.blocks[join])) {
    Value& kept = phi.sources[function.predecessorIndex(arms[0], join)];
    kept = builder.select(condition, kept, phi.sources[function.predecessorIndex(arms[1], join)]);
  }
  output.push_back(ir::makeJump(branch.location));
  ir::removeEdge(function, head, arms[1]);
  ir::removeEdge(function, arms[1], join);
  return true;
}

/// From the innermost outward.
bool flattenBranches(ir::Function& function) {
  for (bool changedAny = false;; changedAny = true) {
    const std::vector<bool> isLoaded = findLoaded(function);
    bool changed = false;
    for (BlockId id = 0; id < function.blocks.size(); ++id) {
      const Instruction& end = function.blocks[id].terminator();
      if (end.op == Op::Branch && isLoaded[end.sources[0].id]) changed |= flatten(function, id);
    }
    if (!changed) return changedAny;
    ir::simplify(function);
  }
}

} // namespace

bool ifConvert(ir::Function& function) {
  const bool changed = flattenBranches(function);
  unrollRemainders(function);
  return flattenBranches(function) || changed;
}

} // namespace heddle::jit
