#include "jit/module/entry.h"

#include "ir/printer.h"
#include "ir/verifier.h"
#include "jit/codegen/forms.h"
#include "jit/llvm/backend.h"
#include "support/message.h"
#include "support/thread.h"

using namespace heddle;
using namespace heddle::jit;

namespace {

void show(const ir::Kernel& kernel, const Plan& plan) {
  if (wantsDump("plan"))
    say("{}: {} form, {} lanes, {} regions, {} instructions{}", kernel.declaration().name,
        plan.tables.layout.isWarpForm ? "warp" : "block", plan.geometry().lanes,
        plan.regions.size(), plan.instructionCount,
        plan.geometry().isTransposed ? ", transposed" : "");
  for (size_t index = 0; index < plan.regions.size(); ++index) {
    if (wantsDump("regions")) say("region {}\n{}", index, ir::print(plan.regions[index]));
    if (wantsDump("verify")) ir::verify(plan.regions[index], ir::Form::Ssa);
  }
}

} // namespace

void heddleGenerateCode(const ir::Kernel& kernel, const Specialisation& specialisation,
                        Compiled& result) {
  // Side by side, their dumps would be mixed up.
  const bool isShown = wantsDump("llvm") || wantsDump("asm");
  Unit unit(makePlan(kernel, specialisation, detectHost()), isShown ? 1 : availableCpus());
  show(kernel, unit.plan);
  unit.plan.tables.layout.isWarpForm ? emitWarpForm(unit) : emitBlockForm(unit);
  unit.plan.tables.layout.ranges = unit.ranges.size();
  const Effort effort = unit.plan.isLarge() ? Effort::Quick : Effort::Full;
  result = {std::move(unit.plan.tables), std::vector<std::string>(unit.builders.size())};
  runOnThreads("heddle-compile", unit.builders.size(), [&](size_t module) {
    result.objects[module] = emitObject(unit.builders[module], effort);
  });
}
