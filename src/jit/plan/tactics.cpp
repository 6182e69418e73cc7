#include "jit/plan/tactics.h"

#include "jit/plan/if_convert.h"
#include "jit/plan/lanes.h"
#include "jit/plan/merge.h"
#include "jit/plan/rewrite.h"

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

/// For scalar code, which is compiled as well as the rest.
constexpr size_t mostInstructions = 800;

template <class Test>
bool anyInRegions(const Plan& plan, Test test) {
  return std::ranges::any_of(
      plan.regions, [&](const ir::Function& region) { return anyInstruction(region, test); });
}

bool isGlobalAccess(const Instruction& instruction) {
  const Op op = instruction.op;
  return (op == Op::Load || op == Op::Store || op == Op::Atomic) &&
         instruction.space == ir::Space::Global;
}

/// Streaming stores keep no order, so nothing may tell another thread that they are done.
bool mayStream(const Plan& plan) {
  const bool hasStores = anyInRegions(plan, [](const Instruction& instruction) {
    return isGlobalAccess(instruction) && instruction.op == Op::Store;
  });
  return hasStores && !anyInRegions(plan, [](const Instruction& instruction) {
           return instruction.op == Op::Fence || instruction.op == Op::HostCall ||
                  (instruction.order != ir::Order::Weak && instruction.space != ir::Space::Shared);
         });
}

bool mayGoScalar(const Plan& plan) {
  if (plan.regions.size() != 1 || plan.instructionCount > mostInstructions) return false;
  const ir::Function& region = plan.regions.front();
  const Divergence divergence(region, plan.question());
  size_t scattered = 0;
  for (const ir::Block& block : region.blocks)
    scattered += std::ranges::count_if(block.instructions, [&](const Instruction& instruction) {
      return isGlobalAccess(instruction) && isSparse(instruction, divergence);
    });
  // Among more arithmetic, vectors win whatever the accesses cost.
  constexpr size_t mostForEach = 100;
  return plan.instructionCount <= mostForEach * scattered &&
         !anyInstruction(region, [](const Instruction& instruction) {
           return mayShare(instruction) || instruction.op == Op::HostCall ||
                  info(instruction.op).family == ir::Family::Texture;
         });
}

} // namespace

bool updatesGlobalMemory(const Instruction& instruction) {
  return (instruction.op == Op::Atomic && instruction.space != ir::Space::Shared) ||
         instruction.op == Op::BulkCopy || instruction.op == Op::TensorCopy;
}

bool hasDataBranches(const ir::Function& function) {
  if (instructionsIn(function) > mostInstructions || anyInstruction(function, mayShare))
    return false;
  ir::Function copy = function;
  return ifConvert(copy);
}

Tactics chooseTactics(const Plan& plan, bool needsWholeWarps, bool mayGoBranchless) {
  Tactics tactics;
  if (plan.isLarge()) return tactics;
  if (mayStream(plan)) tactics.add(Tactic::Streaming);
  if (!needsWholeWarps && !plan.geometry().isExplicitCluster && mayGoScalar(plan))
    tactics.add(Tactic::Scalar);
  if (tactics.has(Tactic::Scalar) && mayGoBranchless) tactics.add(Tactic::Branchless);
  if (plan.tables.layout.updatesGlobalMemory) tactics.add(Tactic::Exclusive);
  return tactics;
}

} // namespace heddle::jit
