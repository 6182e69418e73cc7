#include "jit/plan/induction.h"

#include "ir/passes/passes.h"
#include "jit/plan/rewrite.h"

namespace heddle::jit {

using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

/// For a uniform step from a varying value: which source that value is.
std::optional<unsigned> steppedSource(const Instruction& instruction,
                                      const Divergence& divergence) {
  if (instruction.op != Op::Add && instruction.op != Op::Sub) return std::nullopt;
  const bool first = divergence.isUniform(instruction.sources[0]);
  const bool second = divergence.isUniform(instruction.sources[1]);
  if (first == second || (first && instruction.op == Op::Sub)) return std::nullopt;
  return first ? 1 : 0;
}

/// For each value, the one that it is a uniform distance from. A start is its own.
std::vector<Value> findStarts(const ir::Function& function, const Divergence& divergence) {
  std::vector<Value> starts(function.valueCount());
  for (uint32_t id = 1; id < starts.size(); ++id) starts[id] = {id};
  // A phi is taken to follow its first source until another disagrees. That is final.
  std::vector<bool> isOwnStart(starts.size());
  for (bool changed = true; changed;) {
    std::vector<const Instruction*> phis;
    for (const Structure::Node& node : divergence.structure().nodes()) {
      if (node.isLoop) continue;
      const ir::Block& block = function.blocks[node.block];
      for (const Instruction& instruction : block.instructions) {
        if (const auto source = steppedSource(instruction, divergence))
          starts[instruction.result().id] = starts[instruction.sources[*source].id];
        if (instruction.op != Op::Phi) continue;
        const Value phi = instruction.result();
        starts[phi.id] = phi;
        if (isOwnStart[phi.id] || divergence.isUniform(phi) || !divergence.isCoherent(node.block))
          continue;
        const size_t forward =
            divergence.structure().isBackEdge(block.predecessors[0], node.block) ? 1 : 0;
        starts[phi.id] = starts[instruction.sources[forward].id];
        phis.push_back(&instruction);
      }
    }
    changed = false;
    for (const Instruction* phi : phis) {
      const Value start = starts[phi->result().id];
      if (!divergence.isUniform(start) && function.bits(start) > 1 &&
          std::ranges::all_of(phi->sources,
                              [&](Value source) { return starts[source.id] == start; }))
        continue;
      isOwnStart[phi->result().id] = changed = true;
    }
  }
  return starts;
}

} // namespace

void splitInductions(ir::Function& function, const Divergence& divergence) {
  const std::vector<Value> starts = findStarts(function, divergence);
  std::vector<Value> offsets(starts.size());
  auto offsetOf = [&](Value value) {
    const unsigned bits = function.bits(value);
    if (!offsets[value.id])
      offsets[value.id] =
          starts[value.id] == value ? function.constant(bits, 0) : function.newValue(bits);
    return offsets[value.id];
  };

  std::vector<Value> afterPhis;
  rewrite(function, [&](ir::Builder& builder, const Instruction& instruction) {
    auto recombine = [&](Value value) {
      builder.append({.op = Op::Add, .type = ir::integerType(function.bits(value))}, {value},
                     {starts[value.id], offsetOf(value)});
    };
    if (instruction.op != Op::Phi) std::ranges::for_each(std::exchange(afterPhis, {}), recombine);
    if (instruction.results.size() != 1 || starts[instruction.result().id] == instruction.result())
      return false;

    std::vector<Value> sources = instruction.sources;
    if (instruction.op == Op::Phi) {
      std::ranges::transform(sources, sources.begin(), offsetOf);
    } else {
      Value& stepped = sources[*steppedSource(instruction, divergence)];
      stepped = offsetOf(stepped);
    }
    builder.append(instruction, {offsetOf(instruction.result())}, sources);
    if (instruction.op == Op::Phi)
      afterPhis.push_back(instruction.result());
    else
      recombine(instruction.result());
    return true;
  });
  ir::removeDeadCode(function);
  ir::closeLoops(function); // A start may now be used outside its loop.
}

} // namespace heddle::jit
