#include "ir/edit.h"

#include "ir/analysis/dominators.h"

#include <algorithm>
#include <utility>

namespace heddle::ir {
namespace {

size_t phiCount(const Block& block) {
  const auto isPhi = [](const Instruction& instruction) { return instruction.op == Op::Phi; };
  return std::ranges::find_if_not(block.instructions, isPhi) - block.instructions.begin();
}

/// Drops the predecessors that `drops` names, with their phi sources.
template <class Predicate>
void dropPredecessors(Block& block, Predicate drops) {
  for (Instruction& phi : phisOf(block)) {
    size_t kept = 0;
    for (size_t i = 0; i < phi.sources.size(); ++i)
      if (!drops(block.predecessors[i])) phi.sources[kept++] = phi.sources[i];
    phi.sources.resize(kept);
  }
  std::erase_if(block.predecessors, drops);
}

} // namespace

std::span<Instruction> phisOf(Block& block) { return {block.instructions.data(), phiCount(block)}; }

std::span<const Instruction> phisOf(const Block& block) {
  return {block.instructions.data(), phiCount(block)};
}

Instruction makePhi(const Function& function, Value result, std::vector<Value> sources) {
  return {
      {.op = Op::Phi, .type = integerType(function.bits(result))}, {result}, std::move(sources)};
}

Instruction makeJump(const Location& location) { return {{.op = Op::Jump}, {}, {}, {}, location}; }

void insert(Block& block, size_t position, std::vector<Instruction> instructions) {
  block.instructions.insert(block.instructions.begin() + static_cast<ptrdiff_t>(position),
                            std::move_iterator(instructions.begin()),
                            std::move_iterator(instructions.end()));
}

void prepend(Block& block, std::vector<Instruction> instructions) {
  insert(block, 0, std::move(instructions));
}

void insertBeforeTerminator(Block& block, std::vector<Instruction> instructions) {
  insert(block, block.instructions.size() - 1, std::move(instructions));
}

BlockId splitBlock(Function& function, BlockId block, size_t position) {
  const BlockId rest = function.newBlock();
  Block &head = function.blocks[block], &tail = function.blocks[rest];
  const auto first = head.instructions.begin() + static_cast<ptrdiff_t>(position);
  tail.instructions.assign(std::move_iterator(first), std::move_iterator(head.instructions.end()));
  head.instructions.resize(position);
  head.instructions.push_back(
      makeJump(tail.instructions.empty() ? Location{} : tail.instructions.front().location));
  std::swap(head.successors, tail.successors);
  for (const BlockId to : tail.successors)
    function.blocks[to].predecessors[function.predecessorIndex(block, to)] = rest;
  function.addEdge(block, rest);
  return rest;
}

BlockId splitEdge(Function& function, BlockId from, BlockId to) {
  const BlockId middle = function.newBlock();
  function.blocks[middle] = {{makeJump(function.blocks[from].terminator().location)}, {to}, {from}};
  *std::ranges::find(function.blocks[from].successors, to) = middle;
  function.blocks[to].predecessors[function.predecessorIndex(from, to)] = middle;
  return middle;
}

BlockId splitPredecessors(Function& function, BlockId block,
                          const std::vector<BlockId>& predecessors) {
  if (predecessors.size() == 1) return splitEdge(function, predecessors.front(), block);
  const BlockId id = function.newBlock();
  Block &middle = function.blocks[id], &target = function.blocks[block];
  for (const BlockId from : predecessors)
    *std::ranges::find(function.blocks[from].successors, block) = id;
  const auto moves = [&](BlockId from) {
    return std::ranges::count(function.blocks[from].successors, id) != 0;
  };

  std::vector<Value> merged;
  for (const Instruction& phi : phisOf(target)) {
    std::vector<Value> sources;
    for (size_t i = 0; i < phi.sources.size(); ++i)
      if (moves(target.predecessors[i])) sources.push_back(phi.sources[i]);
    if (std::ranges::count(sources, sources.front()) == std::ssize(sources)) {
      merged.push_back(sources.front());
    } else {
      merged.push_back(function.newValue(function.bits(phi.result())));
      middle.instructions.push_back(makePhi(function, merged.back(), std::move(sources)));
    }
  }
  std::ranges::copy_if(target.predecessors, std::back_inserter(middle.predecessors), moves);
  middle.instructions.push_back(makeJump(function.blocks[predecessors[0]].terminator().location));
  dropPredecessors(target, moves);
  function.addEdge(id, block);
  for (size_t i = 0; i < merged.size(); ++i) target.instructions[i].sources.push_back(merged[i]);
  return id;
}

void removeEdge(Function& function, BlockId from, BlockId to) {
  std::erase(function.blocks[from].successors, to);
  dropPredecessors(function.blocks[to], [&](BlockId block) { return block == from; });
}

void sortBlocks(Function& function) {
  const std::vector<BlockId> order = reversePostOrder(function);
  std::vector<BlockId> renamed(function.blocks.size(), noBlock);
  for (BlockId i = 0; i < order.size(); ++i) renamed[order[i]] = i;

  std::vector<Block> sorted;
  sorted.reserve(order.size());
  for (const BlockId id : order) {
    Block& block = sorted.emplace_back(std::move(function.blocks[id]));
    dropPredecessors(block, [&](BlockId from) { return renamed[from] == noBlock; });
    for (BlockId& from : block.predecessors) from = renamed[from];
    for (BlockId& to : block.successors) to = renamed[to];
  }
  function.blocks = std::move(sorted);
}

void replaceUses(Function& function, const std::vector<Value>& replacements) {
  std::vector<Value> next = replacements;
  next.resize(std::max<size_t>(next.size(), function.valueCount()));
  const auto replace = [&](Value& use) {
    Value last = use;
    while (next[last.id] && next[last.id] != last) last = next[last.id];
    while (use != last) use = std::exchange(next[use.id], last);
  };
  for (Block& block : function.blocks)
    for (Instruction& instruction : block.instructions) instruction.forEachUse(replace);
}

} // namespace heddle::ir
