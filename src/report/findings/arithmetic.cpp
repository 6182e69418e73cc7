// Doubles in float code, slow division and functions, and dependent chains.
#include "report/findings/findings.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::report {
namespace {

using arch::OpClass;
using record::Count;
using record::WarpState;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool isArithmetic(const record::Instruction& instruction) {
  return instruction.opClass <= OpClass::Convert64;
}

/// Float code goes to double and comes back, or compares there. Code that sums floats in a double
/// only goes, and the maths library's own doubles start from 64-bit integers.
void findDoubles(const KernelStudy& study, std::vector<Finding>& findings) {
  struct Traffic {
    double widened = 0, returned = 0;
    bool isRoundTrip() const { return widened > 0 && returned >= widened / 8; }
  };
  const record::Kernel& kernel = study.kernel;
  Traffic whole;
  std::map<Place, Traffic> lines;
  double conversions = 0, doubleAccesses = 0;
  for (size_t at = 0; at < kernel.instructions.size(); ++at) {
    const std::string_view mnemonic = mnemonicOf(kernel.instructions[at].text);
    const double executed = study.counts(at)[Count::Executed];
    const bool widens = mnemonic.starts_with("F2F.F64.F32") ||
                        (mnemonic.starts_with("I2F.F64") && !contains(mnemonic.substr(7), "64"));
    const bool narrows = mnemonic.starts_with("F2F.F32.F64");
    for (Traffic* traffic : {&whole, &lines[study.origins[at].place]}) {
      traffic->widened += widens * executed;
      traffic->returned += (narrows || mnemonic.starts_with("DSET")) * executed;
    }
    conversions += (widens || narrows) * executed;
    if (kernel.instructions[at].kind >= record::Kind::SharedLoad &&
        contains(mnemonicOf(study.sources.ptx(kernel, study.origins[at].ptxLine)), ".f64"))
      doubleAccesses += executed;
  }
  if (!whole.isRoundTrip()) return;

  // Where the data is double too, only a line that makes the round trip is suspect.
  const bool holdsDoubles = doubleAccesses > whole.widened / 8;
  Waste waste(study, Waste::Of::Instructions);
  const arch::Chip& chip = study.board.chip;
  const double rate =
      ratio(chip.timing(OpClass::Fp64).throughput, chip.timing(OpClass::Fp32).throughput);
  double doubles = 0;
  for (size_t at = 0; at < kernel.instructions.size(); ++at) {
    const OpClass op = kernel.instructions[at].opClass;
    if (holdsDoubles && !lines[study.origins[at].place].isRoundTrip()) continue;
    if (op == OpClass::Fp64) doubles += study.counts(at)[Count::Executed];
    if (op == OpClass::Fp64) waste.add(at, 1 - rate);
    if (op == OpClass::Convert64 && contains(kernel.instructions[at].text, "F64")) waste.add(at, 1);
  }
  if (waste.isEmpty()) return;
  findings.push_back(waste.finding(
      "doubles", "Doubles in float code",
      fmt::format("Warps execute {} to and from double, and {} at 1/{:.0f} of the FP32 rate.",
                  counted(study.each(conversions), "conversion"),
                  counted(study.each(doubles), "FP64 instruction"), ratio(1, rate)),
      "Write 0.5f for 0.5, and call the float functions: sqrtf, expf, fabsf."));
}

/// What has a faster form, as it shows in PTX.
struct SlowOperation {
  std::string_view mnemonic; ///< How the mnemonic starts.
  std::string_view mark;     ///< What else its line holds.
  std::string_view name, fix;
  double saved; ///< Of an op, the share of its instructions; of a function, their number.
  /// The maths library's functions are inlined, each around a constant of its own: so many lines.
  uint32_t before = 0, after = 0;

  bool isFunction() const { return after != 0; }
};

constexpr std::string_view integerFix =
    "Divide by a compile-time constant, use a shift or mask for a power of two, or step the "
    "quotient and remainder along with the loop.";
constexpr std::string_view floatFix =
    "Multiply by a reciprocal worked out once, or use __fdividef or -prec-div=false (2 ulp).";
constexpr SlowOperation slowOperations[] = {
    {"div.rn", ".f32", "float division", floatFix, 0.75},
    {"div.full", ".f32", "float division", floatFix, 0.5},
    {"rcp.rn", ".f32", "float division", floatFix, 0.75},
    {"div.rn", ".f64", "double division", "Multiply by a reciprocal worked out once.", 0.8},
    {"sqrt.rn", ".f32", "square root",
     "Use rsqrtf, above all where the root is divided by, or -prec-sqrt=false (1 to 2 ulp).", 0.75},
    {"sqrt.rn", ".f64", "double square root", "Use rsqrt, or floats if their precision will do.",
     0.4},
    {"div.s", "", "integer division", integerFix, 0.85},
    {"div.u", "", "integer division", integerFix, 0.85},
    {"rem.", "", "integer remainder", integerFix, 0.85},
    {"add", "0fCB40007F", "expf", "Use __expf or --use_fast_math, if 2 to 10 ulp will do.", 6, 8,
     12},
    {"add", "-1059760811", "logf", "Use __logf or --use_fast_math, if 3 ulp will do.", 22, 8, 42},
    {"add", "-1060439283", "powf or log2f",
     "Multiply out a small power; or use __powf, __log2f or --use_fast_math.", 45, 12, 160},
    {"mul", "0f3F22F983", "sinf, cosf or tanf",
     "Use __sinf, __cosf, __sincosf or --use_fast_math, if the angle is within a few turns.", 22, 2,
     190},
    {"mul", "0f4038AA3B", "tanhf", "Use __tanhf or --use_fast_math, if 11 bits will do.", 12, 6,
     30},
};

const SlowOperation* slowOperationAt(std::string_view line) {
  const std::string_view mnemonic = mnemonicOf(line);
  // The assembler turns an integer division by a constant into a multiplication.
  const bool isByRegister = contains(line.substr(line.rfind(',') + 1), "%");
  for (const SlowOperation& operation : slowOperations)
    if (mnemonic.starts_with(operation.mnemonic) && contains(line, operation.mark) &&
        (!operation.mark.empty() || isByRegister))
      return &operation;
  return nullptr;
}

void findSlowOperations(const KernelStudy& study, std::vector<Finding>& findings) {
  struct Use {
    Waste waste;
    const SlowOperation* operation;
    double instructions = 0;
  };
  std::multimap<uint32_t, size_t> byPtxLine;
  for (size_t at = 0; at < study.origins.size(); ++at)
    if (study.origins[at].ptxLine != 0 && study.counts(at)[Count::Executed] != 0)
      byPtxLine.emplace(study.origins[at].ptxLine, at);
  const auto executed = [&](size_t at) { return double(study.counts(at)[Count::Executed]); };

  const bool hasSourceLines = study.hasSourceLines();
  std::map<std::string_view, Use> uses;
  uint32_t line = 0;
  for (const auto& [reached, first] : byPtxLine) {
    // A function's constant may have been merged into the instruction of a line just after it.
    constexpr uint32_t reach = 4;
    for (line = std::max(line, reached - std::min(reached, reach)); line < reached;) {
      const SlowOperation* operation = slowOperationAt(study.sources.ptx(study.kernel, ++line));
      if (!operation || (!operation->isFunction() && line != reached)) continue;
      std::vector<size_t> members;
      double instructions = 0, executions = 0;
      for (auto member = byPtxLine.lower_bound(line - std::min(line, operation->before));
           member != byPtxLine.upper_bound(line + operation->after); ++member) {
        const size_t at = member->second;
        if (study.kernel.instructions[at].kind >= record::Kind::Barrier ||
            (hasSourceLines && study.origins[at].place != study.origins[first].place))
          continue;
        members.push_back(at);
        instructions += executed(at);
        if (member->first == reached) executions += executed(at);
      }
      const double fraction =
          operation->isFunction()
              ? std::min(0.85, ratio(operation->saved * executions, instructions))
              : operation->saved;
      Use& use = uses.try_emplace(operation->name, Use{{study, Waste::Of::Instructions}, operation})
                     .first->second;
      for (const size_t at : members) use.waste.add(at, fraction);
      use.instructions += fraction * instructions;
    }
  }

  const double all = study.totals.sum.total(Count::Executed);
  for (const auto& [name, use] : uses) {
    if (use.waste.isEmpty()) continue;
    const bool isFunction = use.operation->isFunction() || contains(name, "root");
    findings.push_back(use.waste.finding(
        isFunction ? "slow_function" : "slow_division", fmt::format("Slow {}", name),
        fmt::format("The exact form is a long sequence, which adds about {} of all the "
                    "instructions executed.",
                    percent(std::min(use.instructions, all), all)),
        std::string(use.operation->fix)));
  }
}

/// An instruction is in a chain if its warp sits out most of a latency before each issue.
void findChains(const KernelStudy& study, std::vector<Finding>& findings) {
  constexpr double leastShare = 0.3, independentChains = 4;
  const arch::Chip& chip = study.board.chip;
  const record::Kernel& kernel = study.kernel;
  const double latency = chip.timing(OpClass::Fp32).latency;
  Waste waste(study, Waste::Of::Waiting);
  double waits = 0, links = 0;
  for (size_t at = 0; at < kernel.instructions.size(); ++at) {
    const double executed = study.counts(at)[Count::Executed];
    const double waited = kernel.counters[at].states[WarpState::Wait];
    if (!isArithmetic(kernel.instructions[at]) || waited < 0.55 * latency * executed) continue;
    waste.add(at, 1 - 1 / independentChains);
    waits += waited;
    links += executed;
  }
  const record::Launch& sum = study.totals.sum;
  if (waste.isEmpty() || waits < leastShare * sum.states.sum() ||
      links < 0.5 * sum.total(Count::Executed))
    return;
  findings.push_back(waste.finding(
      "dependent_chain", "Dependent chain",
      fmt::format("{} of the instructions need the result of the one before, and wait {:.1f} "
                  "cycles for it. An SM has {} to fill the gaps.",
                  percent(links, sum.total(Count::Executed)), waits / links,
                  counted(study.warps(), "warp")),
      "Give each thread independent work, such as several accumulators, or run more warps."));
}

} // namespace

void examineArithmetic(const KernelStudy& kernel, std::vector<Finding>& findings) {
  findDoubles(kernel, findings);
  findSlowOperations(kernel, findings);
  findChains(kernel, findings);
}

} // namespace heddle::report
