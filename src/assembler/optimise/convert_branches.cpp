#include "assembler/optimise/optimise.h"
#include "assembler/select/opcodes.h"
#include "ir/builder.h"
#include "ir/edit.h"
#include "ir/passes/passes.h"

#include <algorithm>
#include <utility>

namespace heddle::assembler {

using namespace ir;

namespace {

/// The programming guide's threshold for a branch that may diverge.
constexpr unsigned armLimit = 7;

unsigned costOf(const ir::Instruction& instruction, const arch::Chip& chip) {
  const Op op = instruction.op;
  if (op == Op::Pack || op == Op::Unpack || op == Op::Jump || op == Op::VariableAddress ||
      (op == Op::Load && instruction.space == Space::Param))
    return 0;
  if (!isPure(op) && !isAccess(op)) return armLimit + 1;
  return std::max<unsigned>(sequenceOf(instruction, chip).size(), 1);
}

/// Whether `id` is a short block that only a branch enters, and that jumps on.
bool isArm(const Function& function, BlockId id, const arch::Chip& chip) {
  const Block& block = function.blocks[id];
  if (block.predecessors.size() != 1 || block.successors.size() != 1) return false;
  unsigned cost = 0;
  return std::ranges::all_of(block.instructions, [&](const ir::Instruction& instruction) {
    return (cost += costOf(instruction, chip)) <= armLimit;
  });
}

/// `ends` are the blocks from which the true and the false side reach `join`: an arm, or the head.
void flatten(Function& function, BlockId head, std::array<BlockId, 2> ends, BlockId join) {
  std::vector<ir::Instruction>& code = function.blocks[head].instructions;
  const Value condition = code.back().sources[0];
  Builder builder(function, code);
  builder.location = code.back().location;
  code.pop_back();
  for (const BlockId arm : ends) {
    if (arm == head) continue;
    const Value taken = arm == ends[0] ? condition : builder.invert(condition);
    for (ir::Instruction& instruction : std::exchange(function.blocks[arm].instructions, {})) {
      if (isTerminator(instruction.op)) break;
      if (!isPure(instruction.op))
        instruction.guard =
            instruction.guard ? builder.binary(Op::And, instruction.guard, taken) : taken;
      code.push_back(std::move(instruction));
    }
  }
  const size_t first = function.predecessorIndex(ends[0], join);
  const size_t second = function.predecessorIndex(ends[1], join);
  for (ir::Instruction& phi : phisOf(function.blocks[join]))
    if (phi.sources[first] != phi.sources[second])
      phi.sources.push_back(builder.select(condition, phi.sources[first], phi.sources[second]));
    else
      phi.sources.push_back(phi.sources[first]);
  code.push_back(makeJump(builder.location));

  // The merged edge is the last, as its phi sources are.
  function.blocks[join].predecessors.push_back(noBlock);
  for (const BlockId end : ends) removeEdge(function, end, join);
  function.blocks[join].predecessors.back() = head;
  function.blocks[head].successors = {join};
}

bool convert(Function& function, BlockId head, const arch::Chip& chip) {
  const std::vector<BlockId> sides = function.blocks[head].successors;
  if (sides.size() != 2) return false;
  std::array<BlockId, 2> ends{}, joins{};
  for (const size_t side : {0, 1}) {
    const bool arm = isArm(function, sides[side], chip);
    ends[side] = arm ? sides[side] : head;
    joins[side] = arm ? function.blocks[sides[side]].successors[0] : sides[side];
  }
  if (joins[0] != joins[1] || joins[0] == head) return false;
  flatten(function, head, ends, joins[0]);
  return true;
}

} // namespace

void convertBranches(Function& function, const arch::Chip& chip) {
  constexpr int depthLimit = 3;
  for (int depth = 0; depth < depthLimit; ++depth) {
    bool changed = false;
    for (BlockId head = function.blocks.size(); head-- > 0;)
      changed |= convert(function, head, chip);
    if (!changed) return;
    simplify(function);
  }
}

} // namespace heddle::assembler
