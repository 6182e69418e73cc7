#include "jit/plan/plan.h"

#include "ir/passes/passes.h"
#include "jit/plan/clusters.h"
#include "jit/plan/expand.h"
#include "jit/plan/floats.h"
#include "jit/plan/hoist.h"
#include "jit/plan/if_convert.h"
#include "jit/plan/induction.h"
#include "jit/plan/lanes.h"
#include "jit/plan/lower.h"
#include "jit/plan/machine_idioms.h"
#include "jit/plan/merge.h"
#include "jit/plan/prefetch.h"
#include "jit/plan/regions.h"
#include "jit/plan/rewrite.h"
#include "jit/plan/sink.h"
#include "jit/plan/tactics.h"
#include "jit/plan/transpose.h"
#include "jit/plan/waits.h"

namespace heddle::jit {

using ir::Op;

namespace {

template <class Visit>
void forEachBody(ir::Kernel& kernel, Visit visit) {
  for (ir::Kernel::Routine& routine : kernel.functions)
    if (!routine.code.blocks.empty()) visit(routine.code);
}

Divergence overBlock(const ir::Function& function, const Plan& plan) {
  Divergence::Question question = plan.question();
  question.wholeBlock = true;
  question.matters = suspends;
  return {function, question};
}

bool suitsBlockForm(const ir::Function& entry, const Plan& plan) {
  const bool hasProbes =
      anyInstruction(entry, [](const ir::Instruction& i) { return i.op == Op::Probe; });
  if (hasProbes || !hasOnlyPlainBarriers(entry)) return false;
  const Divergence block = overBlock(entry, plan);
  return block.structure().irreducibleEntries().empty() &&
         Partition(entry, block.structure()).keepsBlockTogether(entry, block);
}

void describe(const ir::Kernel& kernel, Plan& plan) {
  Layout& layout = plan.tables.layout;
  layout.addressBits = kernel.addressBits;
  layout.dynamicSharedStart = kernel.dynamicSharedStart;
  layout.staticSharedBytes = kernel.staticSharedBytes;
  for (const ir::KernelParameter& parameter : kernel.declaration().kernelParameters)
    layout.parameterBytes = std::max(layout.parameterBytes, parameter.offset + parameter.bytes);
  plan.symbols = kernel.symbols;
  for (const ir::Kernel::Routine& routine : kernel.functions) {
    plan.hasLocalMemory |= routine.code.frameBytes != 0;
    plan.tables.callees.push_back(
        {.frameBytes = routine.code.frameBytes,
         .frameAlignment = routine.code.frameAlignment,
         .symbol = routine.code.blocks.empty() ? std::nullopt : routine.symbol});
  }
  plan.slotShapes = {Shape::any(Shape::Guessed, 64), Shape::any(Shape::Varying, 64),
                     Shape::any(Shape::Uniform, 32)};
}

void cut(ir::Function& function, Plan& plan) {
  if (const Divergence group(function, plan.question());
      group.structure().irreducibleEntries().empty())
    splitInductions(function, group);
  const Divergence group(function, plan.question());
  mergeAccesses(function, group);
  insertPrefetches(function, group);
  std::optional<Divergence> block;
  if (!plan.tables.layout.isWarpForm) {
    block.emplace(overBlock(function, plan));
    plan.hasLeavers = block->hasLeavers();
  }
  const Partition partition(function, group.structure());
  cutRegions(function, {partition, group, block ? &*block : nullptr}, plan);
}

void layOutSlots(Tables& tables) {
  const uint32_t lanes = tables.layout.geometry.lanes;
  uint64_t offset = 0;
  for (Slot& slot : tables.slots) {
    if (slot.kind == Slot::Block) continue;
    const uint32_t bytes = slot.kind == Slot::Lane && slot.bits > 1 ? lanes * slot.bits / 8 : 8;
    slot.offset = roundUp(offset, std::min(bytes, 64U));
    offset = slot.offset + bytes;
  }
  tables.layout.groupSlotBytes = roundUp(offset, 64);
}

Plan planPrepared(ir::Kernel kernel, const Specialisation& specialisation, const HostFeatures& host,
                  bool isTransposed) {
  Plan plan;
  Layout& layout = plan.tables.layout;
  Geometry& geometry = layout.geometry;

  const uint32_t clusterBlocks = specialisation.cluster.value_or(Dim3{}).volume();
  forEachBody(kernel, [&](ir::Function& function) { expandCompoundOps(function, clusterBlocks); });
  describe(kernel, plan);
  // Without these two, the code that stands in for them needs denormals.
  layout.flushesDenormals = host.f16c && host.fma && leaveFlushingToHost(kernel);
  geometry = chooseGeometry(kernel, specialisation);
  geometry.isTransposed = isTransposed;
  const bool needsWholeWarps = anyInstruction(kernel, seesWarps);
  lowerClusters(kernel, layout);
  lowerOps(kernel, plan.tables);
  markBlindCalls(kernel);
  dismissPadding(kernel.entry(), geometry);
  forEachBody(kernel, ir::simplify);
  const bool isBranchless = specialisation.tactic == Tactic::Branchless;
  if (isBranchless) ifConvert(kernel.entry());
  const bool mayGoBranchless = !isScalar(specialisation.tactic) && hasDataBranches(kernel.entry());
  forEachBody(kernel, [&](ir::Function& function) {
    sinkLoads(function);
    canonicaliseNans(function);
    lowerControl(function, isBranchless);
    breakUpIfHuge(function);
    insertYields(function, mayBeLockstep(kernel));
    dropUnreadResults(function);
    insertRendezvous(function, geometry, &function == &kernel.entry());
    splitAtSuspensions(function);
  });

  layout.isWarpForm = !suitsBlockForm(kernel.entry(), plan);
  layout.mayWait =
      anyInstruction(kernel, [](const ir::Instruction& i) { return i.op == Op::Yield; });
  layout.hasCalls = anyInstruction(kernel, ir::isCall);
  layout.updatesGlobalMemory = anyInstruction(kernel, updatesGlobalMemory);
  if (!layout.isWarpForm && !mayBeLockstep(kernel))
    hoistLoads(kernel.entry(), Divergence(kernel.entry(), plan.question()));
  if (!layout.isWarpForm && !needsWholeWarps && !isScalar(specialisation.tactic))
    geometry.lanes = chooseLanes(kernel.entry(), Divergence(kernel.entry(), plan.question()),
                                 geometry, host.vectorBits);

  forEachBody(kernel, [&](ir::Function& function) {
    widenSmallElements(function);
    interleaveLocalMemory(function, geometry.lanes);
    passOperandsInSlots(function, plan);
  });
  for (size_t index = 0; index < kernel.functions.size(); ++index) {
    plan.tables.callees[index].region = plan.regions.size();
    if (!kernel.functions[index].code.blocks.empty()) cut(kernel.functions[index].code, plan);
  }
  layout.regions = plan.regions.size();
  layOutSlots(plan.tables);
  for (const ir::Function& region : plan.regions) plan.instructionCount += instructionsIn(region);
  if (!layout.isWarpForm && !isScalar(specialisation.tactic))
    layout.tactics = chooseTactics(plan, needsWholeWarps, mayGoBranchless);
  return plan;
}

} // namespace

bool Plan::isLarge() const { return jit::isLarge(instructionCount); }

Plan makePlan(ir::Kernel kernel, const Specialisation& specialisation, const HostFeatures& host) {
  ir::prepare(kernel);
  forEachBody(kernel, undoMachineIdioms);
  if (!specialisation.cluster && gainsByTransposing(kernel, specialisation.block)) {
    ir::Kernel transposed = kernel;
    transpose(transposed.entry());
    Specialisation swapped = specialisation;
    std::swap(swapped.block.x, swapped.block.y);
    // Blocks that may wait for each other have to start in the grid's order.
    if (Plan plan = planPrepared(std::move(transposed), swapped, host, true);
        !plan.tables.layout.isWarpForm)
      return plan;
  }
  return planPrepared(std::move(kernel), specialisation, host, false);
}

} // namespace heddle::jit
