#include "assembler/optimise/optimise.h"
#include "ir/analysis/definitions.h"
#include "ir/builder.h"
#include "ir/edit.h"
#include "ir/fold.h"
#include "ir/passes/passes.h"
#include "support/bits.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace heddle::assembler {

using namespace ir;

namespace {

constexpr size_t wholeLoopLimit = 256; ///< Instructions in a loop that is unrolled away.
/// The same where that turns loads from constant memory into operands.
constexpr size_t constantLoopLimit = 1024;
constexpr size_t bodyLimit = 32; ///< Instructions in a body that is worth repeating.
constexpr uint64_t usualFactor = 4;

/// A block that repeats while `phi + step` compares with `bound`.
struct CountedLoop {
  BlockId block = noBlock;
  size_t entry = 0; ///< The position of the preheader among the predecessors.
  size_t phi = 0;
  int64_t step = 0;
  Value bound;
  Operation test;
};

Comparison inverse(Comparison comparison) {
  using enum Comparison;
  return std::array{Ne, Eq, Ge, Gt, Le, Lt}[asMode(comparison)];
}

Comparison mirrored(Comparison comparison) {
  using enum Comparison;
  return std::array{Eq, Ne, Gt, Ge, Lt, Le}[asMode(comparison)];
}

bool isRepeatable(const Instruction& instruction) {
  const Family family = info(instruction.op).family;
  return family != Family::Call && family != Family::Matrix && instruction.op != Op::Clock &&
         instruction.op != Op::Div && instruction.op != Op::Rem && instruction.op != Op::FDiv;
}

std::optional<CountedLoop> asCountedLoop(const Function& function, const Definitions& definitions,
                                         BlockId id) {
  const Block& block = function.blocks[id];
  if (block.forbidsUnrolling || block.predecessors.size() != 2 || block.successors.size() != 2 ||
      std::ranges::count(block.successors, id) == 0 ||
      !std::ranges::all_of(block.instructions, isRepeatable))
    return std::nullopt;
  const Instruction* test = definitions.of(block.terminator().sources[0]);
  if (!test || test->op != Op::Compare || bitsOf(test->type) < 32) return std::nullopt;

  for (const size_t side : {0, 1}) {
    CountedLoop loop{.block = id,
                     .entry = 1 - function.predecessorIndex(id, id),
                     .bound = test->sources[1 - side],
                     .test = *test};
    const Instruction* next = definitions.of(test->sources[side]);
    if (!next || next->op != Op::Add || definitions.blockOf(loop.bound) == id) continue;
    const Instruction* phi = definitions.of(next->sources[0]);
    const auto step = function.constantOf(next->sources[1]);
    if (!step || !phi || phi->op != Op::Phi || definitions.blockOf(phi->result()) != id ||
        phi->sources[1 - loop.entry] != next->result())
      continue;
    loop.phi = phi - block.instructions.data();
    loop.step = signExtend(*step, bitsOf(test->type));
    if (side == 1) loop.test.mode = asMode(mirrored(loop.test.modeAs<Comparison>()));
    if (block.successors[0] != id) loop.test.mode = asMode(inverse(loop.test.modeAs<Comparison>()));
    return loop;
  }
  return std::nullopt;
}

std::optional<uint64_t> tripCount(const Function& function, const CountedLoop& loop) {
  constexpr uint64_t searchLimit = 4096;
  const Instruction& phi = function.blocks[loop.block].instructions[loop.phi];
  const auto start = function.constantOf(phi.sources[loop.entry]);
  const auto bound = function.constantOf(loop.bound);
  if (!start || !bound) return std::nullopt;
  for (uint64_t trips = 1; trips <= searchLimit; ++trips) {
    const uint64_t counter = (*start + trips * loop.step) & lowMask(bitsOf(loop.test.type));
    if (foldInteger(loop.test, std::array{counter, *bound}) == 0) return trips;
  }
  return std::nullopt;
}

/// Appends `times` iterations to `output`. `carried` holds the phis' values before, and then after.
void appendIterations(Function& function, const CountedLoop& loop, uint64_t times,
                      std::vector<Value>& carried, std::vector<Instruction>& output) {
  const std::span<const Instruction> body = function.blocks[loop.block].instructions;
  std::unordered_map<uint32_t, Value> copies;
  const auto copyOf = [&](Value value) {
    const auto found = copies.find(value.id);
    return found == copies.end() ? value : found->second;
  };
  for (uint64_t iteration = 0; iteration < times; ++iteration) {
    for (size_t i = 0; i < carried.size(); ++i) copies[body[i].result().id] = carried[i];
    for (Instruction copy : body.first(body.size() - 1).subspan(carried.size())) {
      copy.forEachUse([&](Value& value) { value = copyOf(value); });
      for (Value& result : copy.results) {
        const Value fresh = function.newValue(function.bits(result));
        result = copies[result.id] = fresh;
      }
      output.push_back(std::move(copy));
    }
    for (size_t i = 0; i < carried.size(); ++i)
      carried[i] = copyOf(body[i].sources[1 - loop.entry]);
  }
}

/// New phis like the loop's own, and their results.
std::vector<Value> appendPhis(Function& function, const CountedLoop& loop,
                              std::vector<Instruction>& output) {
  std::vector<Value> results;
  for (const Instruction& phi : phisOf(function.blocks[loop.block])) {
    results.push_back(function.newValue(function.bits(phi.result())));
    output.push_back(makePhi(function, results.back(), phi.sources));
  }
  return results;
}

/// Puts `factor - 1` iterations without a test ahead of the original one.
void repeatInPlace(Function& function, const CountedLoop& loop, uint64_t factor, bool isWhole) {
  std::vector<Instruction> head;
  std::vector<Value> carried = appendPhis(function, loop, head);
  appendIterations(function, loop, factor - 1, carried, head);
  Block& block = function.blocks[loop.block];
  for (size_t i = 0; i < carried.size(); ++i) {
    block.instructions[i].op = Op::Move;
    block.instructions[i].sources = {carried[i]};
  }
  if (isWhole)
    block.terminator().sources = {function.constant(1, block.successors[0] != loop.block)};
  insert(block, 0, std::move(head));
}

/// Puts a second loop ahead, which runs while more than `usualFactor` iterations are left.
void addUnrolledLoop(Function& function, const CountedLoop& loop) {
  const bool rises = loop.step > 0;
  const auto comparison = loop.test.modeAs<Comparison>();
  const uint64_t stride = rises ? loop.step : -static_cast<uint64_t>(loop.step);
  if ((comparison != Comparison::Ne && comparison != (rises ? Comparison::Lt : Comparison::Gt)) ||
      stride > INT16_MAX)
    return;
  const BlockId guard =
      splitEdge(function, function.blocks[loop.block].predecessors[loop.entry], loop.block);
  const BlockId unrolled = function.newBlock();
  std::vector<Instruction> code, check;
  Builder builder(function, code);
  builder.location = function.blocks[loop.block].terminator().location;
  const auto hasRoom = [&](Value counter) {
    const Value left = rises ? builder.binary(Op::Sub, loop.bound, counter)
                             : builder.binary(Op::Sub, counter, loop.bound);
    return builder.compare(Comparison::Gt, left,
                           builder.constant(function.bits(left), usualFactor * stride));
  };

  std::vector<Value> carried = appendPhis(function, loop, code);
  appendIterations(function, loop, usualFactor, carried, code);
  const Value start = code[loop.phi].sources[loop.entry];
  for (size_t i = 0; i < carried.size(); ++i) {
    code[i].sources = {code[i].sources[loop.entry], carried[i]};
    function.blocks[loop.block].instructions[i].sources.push_back(carried[i]);
  }
  builder.append({.op = Op::Branch}, {}, {hasRoom(carried[loop.phi])});
  function.blocks[unrolled].instructions = std::move(code);

  builder.setOutput(check);
  const Value isBefore = builder.compute(loop.test, 1, {start, loop.bound});
  builder.append({.op = Op::Branch}, {}, {builder.binary(Op::And, isBefore, hasRoom(start))});
  function.blocks[guard].instructions = std::move(check);
  function.addEdge(guard, unrolled);
  std::ranges::reverse(function.blocks[guard].successors);
  function.addEdge(unrolled, unrolled);
  function.addEdge(unrolled, loop.block);
  function.blocks[unrolled].forbidsUnrolling = true;
}

void unroll(Function& function, const CountedLoop& loop) {
  Block& block = function.blocks[loop.block];
  block.forbidsUnrolling = true;
  const size_t size = block.instructions.size() - phisOf(block).size();
  const std::optional<uint64_t> trips = tripCount(function, loop);
  const bool readsConstants = std::ranges::any_of(block.instructions, [](const Instruction& i) {
    return i.op == Op::Load && i.space == Space::Const;
  });
  if (trips && *trips * size <= (readsConstants ? constantLoopLimit : wholeLoopLimit))
    return repeatInPlace(function, loop, *trips, true);
  if (size > bodyLimit) return;
  if (trips && *trips % 2 == 0)
    return repeatInPlace(function, loop, *trips % usualFactor == 0 ? usualFactor : 2, false);
  addUnrolledLoop(function, loop);
}

} // namespace

void unrollLoops(Function& function) {
  constexpr int depthLimit = 3; // A loop that goes may leave the one around it a single block.
  for (int depth = 0; depth < depthLimit; ++depth) {
    const Definitions definitions(function);
    std::vector<CountedLoop> loops;
    for (BlockId block = 0; block < function.blocks.size(); ++block)
      if (const auto loop = asCountedLoop(function, definitions, block)) loops.push_back(*loop);
    if (loops.empty()) return;
    for (const CountedLoop& loop : loops) unroll(function, loop);
    simplify(function);
  }
}

} // namespace heddle::assembler
