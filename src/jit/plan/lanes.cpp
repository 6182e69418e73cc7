#include "jit/plan/lanes.h"

#include "ir/analysis/liveness.h"
#include "jit/plan/partition.h"
#include "jit/plan/rewrite.h"

#include <bit>
#include <unordered_set>

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

/// The most bits for each thread that are live in vectors at once.
unsigned vectorPressure(const ir::Function& function, const Divergence& divergence) {
  auto weight = [&](ir::Value value) {
    const bool isVector =
        divergence.shape(value).kind >= Shape::Guessed && function.bits(value) > 1;
    return isVector ? function.bits(value) : 0;
  };
  const ir::Liveness liveness(function);
  unsigned most = 0;
  for (ir::BlockId block = 0; block < function.blocks.size(); ++block) {
    std::unordered_set<uint32_t> live;
    unsigned bits = 0;
    auto add = [&](ir::Value value) { bits += live.insert(value.id).second ? weight(value) : 0; };
    std::ranges::for_each(liveness.out[block], add);
    const auto& instructions = function.blocks[block].instructions;
    for (auto instruction = instructions.rbegin();
         instruction != instructions.rend() && instruction->op != Op::Phi; ++instruction) {
      for (const ir::Value result : instruction->results)
        bits -= live.erase(result.id) * weight(result);
      instruction->forEachUse(add);
      most = std::max(most, bits);
    }
  }
  return most;
}

} // namespace

bool seesWarps(const Instruction& instruction) {
  if (instruction.op == Op::Special) {
    const auto which = instruction.modeAs<ir::SpecialRegister>();
    return which == ir::SpecialRegister::Lane || which == ir::SpecialRegister::Warp;
  }
  return isCollective(instruction.op) || instruction.op == Op::ActiveMask ||
         instruction.op == Op::Probe || isCall(instruction) ||
         instruction.order == ir::Order::Volatile;
}

bool mayShare(const Instruction& instruction) {
  return info(instruction.op).family == ir::Family::Memory && instruction.op != Op::Fence &&
         (instruction.space == ir::Space::Shared || instruction.space == ir::Space::Generic);
}

Geometry chooseGeometry(const ir::Kernel& kernel, const Specialisation& specialisation) {
  const Dim3 block = specialisation.block;
  Geometry geometry{.block = block,
                    .padded = block,
                    .maxGridX = specialisation.maxGridX,
                    .cluster = specialisation.cluster.value_or(Dim3{}),
                    .isExplicitCluster = specialisation.cluster.has_value()};
  if (isScalar(specialisation.tactic)) geometry.lanes = 1;
  if (geometry.lanes == 1 || block.y * block.z == 1 || anyInstruction(kernel, seesWarps) ||
      !hasOnlyPlainBarriers(kernel.entry()))
    return geometry;
  geometry.padded.x = block.x < warpSize ? std::bit_ceil(block.x) : roundUp(block.x, warpSize);
  if (block.z > 1)
    geometry.padded.y = roundUp(
        block.y, std::min<uint32_t>(std::bit_ceil(block.y), ceilDiv(warpSize, geometry.padded.x)));
  return geometry;
}

uint32_t chooseLanes(const ir::Function& function, const Divergence& divergence,
                     const Geometry& geometry, unsigned vectorBits) {
  // All 32 lanes finish a shared access before any starts the next.
  const uint32_t fewest =
      anyInstruction(function, mayShare) ? warpSize : std::max(vectorBits / 32, 8U);

  const Dim3 padded = geometry.padded;
  auto fitsRows = [&](uint32_t lanes) {
    auto fits = [&](uint64_t row) {
      return row == padded.volume() || row % lanes == 0 || lanes % row == 0;
    };
    return padded.volume() % lanes == 0 && fits(padded.x) && fits(uint64_t{padded.x} * padded.y);
  };
  // Beyond the registers, since spills cost less than the latency that more lanes hide.
  // Large code keeps to them, and compiles sooner for it.
  const unsigned mostVectors = !isLarge(instructionsIn(function)) ? 64
                               : vectorBits == 512                ? 32
                                                                  : 16;
  const unsigned pressure = vectorPressure(function, divergence);
  uint32_t lanes = vectorBits == 512 && fitsRows(2 * warpSize) ? 2 * warpSize : warpSize;
  while (lanes > 8 && lanes / 2 >= padded.volume()) lanes /= 2;
  while (lanes > fewest && lanes * pressure > mostVectors * vectorBits) lanes /= 2;
  return lanes;
}

} // namespace heddle::jit
