#include "jit/plan/hoist.h"

#include "ir/edit.h"
#include "ir/passes/passes.h"
#include "jit/plan/merge.h"
#include "jit/plan/rewrite.h"
#include "jit/runtime/tables.h"

#include <set>

namespace heddle::jit {

using ir::BlockId;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// The bytes that accesses cover, from one address.
struct Span {
  int64_t begin = INT64_MAX, end = INT64_MIN;
};

struct Traffic {
  std::map<Value, Span> loads, stores;
  std::set<Value> late; ///< What the block cannot know before it has loaded something.
};

/// Nothing unless the block has only arithmetic and plain global accesses, and would gain.
std::optional<Traffic> trafficOf(const ir::Function& function, const ir::Block& block,
                                 const Divergence& divergence) {
  Traffic traffic;
  size_t parted = 0; // Costly loads that a store parts from their neighbours.
  for (const Instruction& instruction : block.instructions) {
    const Op op = instruction.op;
    if (op == Op::Phi || isTerminator(op)) continue;
    const bool isLate = std::ranges::any_of(
        instruction.sources, [&](Value source) { return traffic.late.contains(source); });
    if (isLate || isPlainGlobalAccess(instruction))
      traffic.late.insert(instruction.results.begin(), instruction.results.end());
    if (isPure(op) || (op == Op::Load && instruction.space == ir::Space::Param)) continue;
    if (!isPlainGlobalAccess(instruction)) return std::nullopt;
    const Value address = instruction.sources[0];
    if (traffic.late.contains(address) || function.bits(address) != 64) return std::nullopt;
    parted += op == Op::Load && !traffic.stores.empty() && traffic.loads.contains(address) &&
              isSparse(instruction, divergence);
    Span& span = (op == Op::Load ? traffic.loads : traffic.stores)[address];
    const Elements elements(instruction, instruction.sources.size(), instruction.results.size());
    span = {std::min(span.begin, instruction.offset),
            std::max(span.end, instruction.offset + elements.extent())};
  }
  constexpr size_t mostTests = 12;
  const bool isInPlace = std::ranges::any_of(
      traffic.stores, [&](const auto& store) { return traffic.loads.contains(store.first); });
  if (parted < 2 || isInPlace || traffic.loads.size() * traffic.stores.size() > mostTests)
    return std::nullopt;
  return traffic;
}

Value areApart(ir::Builder& builder, const Traffic& traffic) {
  Value apart;
  for (const auto& [from, read] : traffic.loads) {
    for (const auto& [to, written] : traffic.stores) {
      const Value reach =
          builder.binary(Op::Add, builder.binary(Op::Sub, from, to), read.end - 1 - written.begin);
      const int64_t overlaps = read.end - read.begin + written.end - written.begin - 1;
      const Value misses =
          builder.compare(ir::Comparison::Ge, reach, builder.constant(64, overlaps));
      apart = apart ? builder.binary(Op::And, apart, misses) : misses;
    }
  }
  return apart;
}

/// The same work, with each place loaded once and before anything else.
std::vector<Instruction> withLoadsFirst(std::vector<Instruction> body, Copier& copier) {
  std::ranges::stable_partition(body, [](const Instruction& instruction) {
    return instruction.op == Op::Load && instruction.space == ir::Space::Global;
  });
  std::map<std::tuple<Value, int64_t, ir::Type, size_t>, const Instruction*> loads;
  std::vector<Instruction> copies;
  for (const Instruction& instruction : body) {
    const Instruction* first = &instruction;
    if (instruction.op == Op::Load)
      first = loads
                  .emplace(std::tuple(instruction.sources[0], instruction.offset, instruction.type,
                                      instruction.results.size()),
                           first)
                  .first->second;
    if (first == &instruction) copies.push_back(copier.copy(instruction));
    for (size_t index = 0; index < instruction.results.size(); ++index)
      copier.copies[instruction.results[index]] = copier.of(first->results[index]);
  }
  return copies;
}

void makeVersions(ir::Function& function, BlockId head, const Traffic& traffic) {
  std::vector<Instruction>& all = function.blocks[head].instructions;
  const auto rest = std::ranges::stable_partition(all, [&](const Instruction& instruction) {
    return instruction.op == Op::Phi ||
           (!instruction.results.empty() && !traffic.late.contains(instruction.result()));
  });
  const size_t early = rest.begin() - all.begin();
  const BlockId join = ir::splitBlock(function, head, all.size() - 1);
  const BlockId slow = ir::splitBlock(function, head, early), fast = function.newBlock();
  function.addEdge(head, fast);
  function.addEdge(fast, join);
  std::ranges::reverse(function.blocks[head].successors);
  function.blocks[head].instructions.pop_back();
  ir::Builder builder(function, function.blocks[head].instructions);
  builder.location = function.blocks[slow].instructions.front().location;
  builder.append({.op = Op::Branch}, {}, {areApart(builder, traffic)});

  Copier fastCopier(function), slowCopier(function);
  function.blocks[fast].instructions =
      withLoadsFirst(function.blocks[slow].instructions, fastCopier);
  for (Instruction& instruction : function.blocks[slow].instructions)
    instruction = slowCopier.copy(instruction);
  std::vector<Instruction> phis;
  for (const auto& [value, copy] : slowCopier.copies)
    phis.push_back(makePhi(function, value, {copy, fastCopier.of(value)}));
  prepend(function.blocks[join], std::move(phis));
}

} // namespace

void hoistLoads(ir::Function& function, const Divergence& divergence) {
  std::map<BlockId, Traffic> chosen;
  size_t size = instructionsIn(function);
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    const ir::Block& block = function.blocks[id];
    if (isLarge(size + block.instructions.size())) continue;
    if (std::optional<Traffic> traffic = trafficOf(function, block, divergence)) {
      chosen[id] = std::move(*traffic);
      size += block.instructions.size();
    }
  }
  for (const auto& [id, traffic] : chosen) makeVersions(function, id, traffic);
  if (!chosen.empty()) ir::removeDeadCode(function);
}

} // namespace heddle::jit
