#include "timing/code/probes.h"

#include "ir/texture.h"
#include "timing/code/classify.h"

namespace heddle::timing {

using assembler::Flow;
using assembler::Instruction;
using assembler::Operand;
using assembler::Step;
using ir::Op;

namespace {

Step probe(Probe mode, const Decoded& decoded) {
  return {{.op = Op::Probe, .mode = ir::asMode(mode), .index = decoded.index}};
}

/// An instruction that the hardware does not have, which all lanes at `original` execute.
Instruction beside(const Instruction& original, Step step) {
  Instruction added;
  added.steps.push_back(std::move(step));
  added.location = original.location;
  return added;
}

Instruction guardProbe(const Instruction& original, const Decoded& decoded) {
  Step step = probe(Probe::Guard, decoded);
  step.operation.detail = original.negatesGuard;
  step.sources = {{Operand::Kind::Source, 1, 0}};
  Instruction added = beside(original, std::move(step));
  added.sources = {*original.guard};
  return added;
}

/// The sources that say where an access goes.
std::span<const Operand> placeOperands(const Step& step) {
  const ir::Operation& operation = step.operation;
  const std::span sources = std::span(step.sources).subspan(isCollective(operation.op) ? 1 : 0);
  if (info(operation.op).family == ir::Family::Texture)
    return sources.first(ir::detailAs<ir::TextureForm>(operation).afterCoordinates());
  switch (operation.op) {
  case Op::BulkCopy:
  case Op::TensorCopy: return sources;
  case Op::AsyncCopy: return sources.first(std::min<size_t>(3, sources.size()));
  case Op::AsyncStore:
  case Op::AsyncReduce:
  case Op::FragmentLoad:
  case Op::FragmentStore: return sources.first(2);
  default: return sources.first(1);
  }
}

void probeSteps(Instruction& instruction, const Decoded& decoded) {
  if (decoded.role == Role::Access || decoded.role == Role::Constant ||
      decoded.role == Role::Match || decoded.role == Role::Sleep) {
    const Step* main = mainStep(instruction);
    Step step = probe(Probe::Operands, decoded);
    const std::span operands = placeOperands(*main);
    step.sources.assign(operands.begin(), operands.end());
    instruction.steps.insert(instruction.steps.begin() + (main - instruction.steps.data()),
                             std::move(step));
  }
  for (Step& step : instruction.steps) {
    ir::Operation& operation = step.operation;
    if (operation.op == Op::Clock)
      operation = probe(operation.modeAs<ir::Timer>() == ir::Timer::Cycles ? Probe::Cycles
                                                                           : Probe::Nanoseconds,
                        decoded)
                      .operation;
    else if (operation.op == Op::Special &&
             operation.modeAs<ir::SpecialRegister>() == ir::SpecialRegister::Sm)
      operation = probe(Probe::SmNumber, decoded).operation;
  }
}

} // namespace

void findRuns(const assembler::Code& code, std::span<Decoded> decoded) {
  for (size_t at = 0; at < decoded.size(); ++at) {
    decoded[at].startsRun |= at == 0 || decoded[at - 1].endsRun || decoded[at].observes;
    if (const Instruction& instruction = code.instructions[at]; instruction.flow == Flow::Branch)
      decoded[instruction.target].startsRun = true;
  }
  // Once a run has its turn to publish, it keeps that to its end.
  for (bool hasTurn = false; Decoded & instruction : decoded) {
    hasTurn &= !instruction.startsRun;
    instruction.isApproached = instruction.observes || (instruction.publishes && !hasTurn);
    instruction.startsRun |= instruction.isApproached;
    hasTurn |= instruction.publishes;
  }
  for (size_t at = decoded.size(); at-- != 0;) {
    decoded[at].endsRun = at + 1 == decoded.size() || decoded[at + 1].startsRun;
    if (!decoded[at].endsRun) decoded[at].join = decoded[at + 1].join;
  }
}

void addProbes(assembler::Code& code, std::span<const Decoded> decoded) {
  // A warp pauses in every loop and recursion, so it is never far ahead of the model.
  std::vector<bool> pauses(decoded.size());
  for (size_t at = 0; at < decoded.size(); ++at) {
    const Instruction& instruction = code.instructions[at];
    if (instruction.flow == Flow::Branch && instruction.target <= at)
      pauses[instruction.target] = true;
  }
  pauses[0] = pauses[0] || !code.callees.empty();

  std::vector<Instruction> probed;
  std::vector<uint32_t> positions;
  for (size_t at = 0; at < decoded.size(); ++at) {
    Instruction& instruction = code.instructions[at];
    const Decoded& own = decoded[at];
    positions.push_back(probed.size());
    if (own.isApproached) probed.push_back(beside(instruction, probe(Probe::Approach, own)));
    if (own.isApproached || pauses[at]) probed.push_back(beside(instruction, {{.op = Op::Pause}}));
    if (own.startsRun) probed.push_back(beside(instruction, probe(Probe::Run, own)));
    if (own.reportsGuard) probed.push_back(guardProbe(instruction, own));
    probeSteps(instruction, own);
    probed.push_back(std::move(instruction));
  }
  positions.push_back(probed.size());
  for (Instruction& instruction : probed)
    if (instruction.flow != Flow::Next) instruction.target = positions[instruction.target];
  code.instructions = std::move(probed);
}

} // namespace heddle::timing
