#include "jit/plan/transpose.h"

#include "ir/analysis/loops.h"
#include "jit/plan/lanes.h"
#include "jit/plan/rewrite.h"
#include "jit/plan/slopes.h"

#include <cmath>

namespace heddle::jit {

using enum ir::SpecialRegister;
using ir::Instruction;
using ir::Op;

namespace {

bool seesPlacement(const Instruction& instruction) {
  return seesWarps(instruction) || mayShare(instruction) ||
         (instruction.op == Op::Special && instruction.mode > asMode(GridSizeZ));
}

/// Roughly what the global accesses cost if lanes are neighbours along an axis.
double costAlong(const ir::Function& function, const ir::LoopForest& loops,
                 ir::SpecialRegister axis) {
  constexpr double roundsOfALoop = 8, scattered = 8;
  constexpr int64_t longestDenseStep = 32;
  const std::vector<Slope> slopes = slopesAlong(function, axis);
  double total = 0;
  for (ir::BlockId block = 0; block < function.blocks.size(); ++block) {
    const ir::Loop* loop = loops.loopOf(block);
    for (const Instruction& access : function.blocks[block].instructions) {
      if ((access.op != Op::Load && access.op != Op::Store) || access.space != ir::Space::Global)
        continue;
      const Slope slope = slopes[access.sources[0].id];
      const bool isDense = slope && *slope >= -longestDenseStep && *slope <= longestDenseStep;
      const double cost = isDense ? 1 : access.op == Op::Store ? 2 * scattered : scattered;
      total += cost * std::pow(roundsOfALoop, loop ? loop->depth : 0);
    }
  }
  return total;
}

} // namespace

bool gainsByTransposing(const ir::Kernel& kernel, Dim3 block) {
  constexpr uint32_t shortestRow = 4;
  if (block.y < std::min(block.x + 1, shortestRow) || anyInstruction(kernel, seesPlacement))
    return false;
  const ir::Function& entry = kernel.functions.front().code;
  const ir::LoopForest loops(entry, ir::DominatorTree::dominators(entry));
  constexpr double clearGain = 0.7;
  return costAlong(entry, loops, ThreadY) < clearGain * costAlong(entry, loops, ThreadX);
}

void transpose(ir::Function& function) {
  for (ir::Block& block : function.blocks) {
    for (Instruction& instruction : block.instructions) {
      for (const ir::SpecialRegister x : {ThreadX, BlockSizeX, BlockX, GridSizeX}) {
        const unsigned axis = instruction.mode - asMode(x);
        if (instruction.op == Op::Special && axis < 2) instruction.mode = asMode(x) + 1 - axis;
      }
    }
  }
}

} // namespace heddle::jit
