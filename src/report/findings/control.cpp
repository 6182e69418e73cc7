// Divergence, and calls that were not inlined.
#include "report/findings/findings.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::report {
namespace {

using record::Count;
using record::Kind;

/// The branch that splits warps around the most waste. `idleBefore` sums that by instruction.
std::optional<size_t> guiltyBranch(const KernelStudy& study, std::span<const double> idleBefore) {
  std::optional<size_t> guilty;
  double highest = 0;
  for (size_t at = 0; at < study.costs.size(); ++at) {
    const record::Counts& counts = study.counts(at);
    if (counts[Count::Divergent] == 0) continue;
    const size_t target =
        std::min<size_t>(study.kernel.instructions[at].target, study.costs.size());
    const double skipped = std::abs(idleBefore[target] - idleBefore[at]);
    // A loop's branch splits a warp in few of its rounds, and the lanes then stay apart.
    const double weight =
        target <= at ? 1 : ratio(counts[Count::Divergent], counts[Count::Executed]);
    if (skipped * weight > highest) guilty = at;
    highest = std::max(highest, skipped * weight);
  }
  return guilty;
}

void findDivergence(const KernelStudy& study, std::vector<Finding>& findings) {
  constexpr double mostActive = 0.75;
  const record::Launch& sum = study.totals.sum;
  // A block that does not fill its last warp has idle lanes without any branch.
  const double lanes = ratio(study.counts(0)[Count::Threads], study.counts(0)[Count::Executed]);
  const double active = ratio(sum.total(Count::Threads), sum.total(Count::Executed));
  if (active > mostActive * lanes) return;

  Waste waste(study, Waste::Of::Instructions);
  std::vector<double> idleBefore{0};
  for (size_t at = 0; at < study.costs.size(); ++at) {
    const record::Counts& counts = study.counts(at);
    const Kind kind = study.kernel.instructions[at].kind;
    const double idle = kind >= Kind::LocalLoad || kind == Kind::Barrier
                            ? 0
                            : 1 - ratio(counts[Count::Threads], lanes * counts[Count::Executed]);
    waste.add(at, idle);
    idleBefore.push_back(idleBefore.back() + idle * study.costs[at]);
  }
  if (waste.isEmpty()) return;
  Finding finding{"divergence", "Divergence",
                  fmt::format("A warp issues each path in turn, with {:.1f} of its {:.0f} lanes "
                              "active on average.",
                              active, lanes),
                  "Make the condition the same across each warp: branch on threadIdx.x / 32, or "
                  "sort or compact the work so that neighbouring threads take one path."};
  const std::optional<size_t> branch = guiltyBranch(study, idleBefore);
  if (branch)
    finding.evidence += fmt::format(" This branch splits its warp {} times in {}.",
                                    grouped(study.each(study.counts(*branch)[Count::Divergent])),
                                    grouped(study.each(study.counts(*branch)[Count::Executed])));
  finding.line = study.lineOf(branch.value_or(waste.worst()));
  finding.line.cycles = waste.stake();
  findings.push_back(std::move(finding));
}

void findCalls(const KernelStudy& study, std::vector<Finding>& findings) {
  const record::Kernel& kernel = study.kernel;
  Waste waste(study, Waste::Of::Instructions);
  std::optional<size_t> hottest;
  double calls = 0, returns = 0, instructions = 0;
  for (size_t at = 0; at < kernel.instructions.size(); ++at) {
    const std::string_view mnemonic = mnemonicOf(kernel.instructions[at].text);
    const std::string_view ptx = mnemonicOf(study.sources.ptx(kernel, study.origins[at].ptxLine));
    const double executed = study.counts(at)[Count::Executed];
    const bool isInHelper = ptx.starts_with("div") || ptx.starts_with("rem") ||
                            ptx.starts_with("sqrt") || ptx.starts_with("rcp") ||
                            callsHelper(kernel.instructions[at]);
    const bool isCall = mnemonic.starts_with("CALL"), isReturn = mnemonic.starts_with("RET");
    if (isInHelper ||
        !(isCall || isReturn || ptx.starts_with("call") || ptx.starts_with("st.param")))
      continue;
    waste.add(at, 1);
    instructions += executed;
    returns += isReturn * executed;
    calls += isCall * executed;
    if (isCall && (!hottest || executed > study.counts(*hottest)[Count::Executed])) hottest = at;
  }
  // The system's functions, such as printf, have no code that returns.
  if (calls == 0 || returns < calls / 2) return;
  Finding finding{
      "call", "Call not inlined",
      fmt::format("Warps make {}. Jumping and passing arguments is {} of the instructions "
                  "executed, and nothing is scheduled across a call.",
                  counted(study.each(calls), "call"),
                  percent(instructions, study.totals.sum.total(Count::Executed))),
      "Drop __noinline__, or define the function __forceinline__ in a header. Pass a functor as a "
      "template argument in place of a function pointer.",
      study.lineOf(*hottest)};
  finding.line.cycles = waste.stake();
  findings.push_back(std::move(finding));
}

} // namespace

void examineControl(const KernelStudy& kernel, std::vector<Finding>& findings) {
  findDivergence(kernel, findings);
  findCalls(kernel, findings);
}

} // namespace heddle::report
