#include "jit/plan/tactics.h"

#include "jit/plan/lanes.h"
#include "jit/plan/rewrite.h"

namespace heddle::jit {

using ir::Instruction;
using ir::Op;

namespace {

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
  constexpr size_t mostInstructions = 800; // It is compiled twice.
  if (plan.regions.size() != 1 || plan.instructionCount > mostInstructions) return false;
  const ir::Function& region = plan.regions.front();
  const Divergence divergence(region, plan.question());
  const bool isScattered = anyInstruction(region, [&](const Instruction& instruction) {
    return isGlobalAccess(instruction) && !divergence.shape(instruction.sources[0]).isExact() &&
           (!divergence.shape(instruction.sources[0]).hasStrides() ||
            divergence.shape(instruction.sources[0]).dynamic % 2 != 0);
  });
  return isScattered && !anyInstruction(region, [](const Instruction& instruction) {
           return mayShare(instruction) || instruction.op == Op::HostCall ||
                  info(instruction.op).family == ir::Family::Texture;
         });
}

} // namespace

bool updatesGlobalMemory(const Instruction& instruction) {
  return (instruction.op == Op::Atomic && instruction.space != ir::Space::Shared) ||
         instruction.op == Op::BulkCopy || instruction.op == Op::TensorCopy;
}

Tactics chooseTactics(const Plan& plan, bool needsWholeWarps) {
  Tactics tactics;
  if (plan.isLarge()) return tactics;
  if (mayStream(plan)) tactics.add(Tactic::Streaming);
  if (!needsWholeWarps && !plan.geometry().isExplicitCluster && mayGoScalar(plan))
    tactics.add(Tactic::Scalar);
  if (plan.tables.layout.updatesGlobalMemory) tactics.add(Tactic::Exclusive);
  return tactics;
}

} // namespace heddle::jit
