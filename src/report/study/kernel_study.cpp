#include "report/study/kernel_study.h"

#include "report/words.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace heddle::report {

using record::Count;
using record::Kind;
using record::WarpState;
using Bound = Verdict::Bound;

namespace {

/// A part that is busy for this share of the time is the bound: none reaches its peak for long.
constexpr double boundingLoad = 0.6;

/// Gives each of the warps' cycles to the instruction that is to blame for it. The model has
/// counted it for the one that waited, which is often on another line.
std::vector<double> blameWarpCycles(const record::Kernel& kernel, const record::WarpCycles& total) {
  const size_t count = kernel.counters.size();
  std::vector<double> blame(count);
  record::WarpCycles pooled;
  const auto pool = [&](std::initializer_list<WarpState> states, auto weightOf) {
    double weights = 0, cycles = 0;
    for (size_t at = 0; at < count; ++at) weights += weightOf(at);
    if (weights == 0) return;
    for (const WarpState state : states) cycles += pooled[state] = total[state];
    for (size_t at = 0; at < count; ++at) blame[at] += cycles * weightOf(at) / weights;
  };
  const auto counts = [&](size_t at) -> auto& { return kernel.counters[at].counts; };
  pool({WarpState::LgThrottle, WarpState::Drain},
       [&](size_t at) { return counts(at)[Count::Transactions]; });
  pool({WarpState::BranchResolving}, [&](size_t at) {
    const record::Instruction& instruction = kernel.instructions[at];
    return instruction.opClass == arch::OpClass::Branch && mnemonicOf(instruction.text) != "EXIT"
               ? counts(at)[Count::Executed]
               : 0;
  });

  double caused = 0;
  for (const record::InstructionCounters& counters : kernel.counters)
    caused += counters.cyclesCaused;
  const double scoreboards = total[WarpState::LongScoreboard] + total[WarpState::ShortScoreboard];
  const double waitsCaused =
      std::clamp(ratio(caused - scoreboards, total[WarpState::Wait]), 0., 1.);
  for (size_t at = 0, barrier = 0; at < count; ++at) {
    const record::WarpCycles& states = kernel.counters[at].states;
    blame[at] += kernel.counters[at].cyclesCaused;
    for (size_t index = 0; index < record::warpStateCount; ++index) {
      const auto state = static_cast<WarpState>(index);
      if (pooled[state] != 0 || state == WarpState::LongScoreboard ||
          state == WarpState::ShortScoreboard)
        continue;
      blame[state == WarpState::Barrier ? barrier : at] +=
          states[state] * (state == WarpState::Wait ? 1 - waitsCaused : 1);
    }
    if (kernel.instructions[at].kind == Kind::Barrier) barrier = at;
  }
  return blame;
}

/// Behind a busy part, warps wait at whatever they do next, and not where they made it busy.
std::vector<double> costsOf(const KernelStudy& study) {
  constexpr double mostToPart = 0.8; // So that lines which do not use it are still told apart.
  const Limit& limit = busiest(study.limits);
  std::vector<double> costs;
  for (size_t at = 0; at < study.waits.size(); ++at)
    costs.push_back(
        limit.weightOf(study.board.chip, study.kernel.instructions[at], study.counts(at)));
  const double weights = std::accumulate(costs.begin(), costs.end(), 0.0);
  if (weights == 0) return study.waits;
  for (size_t at = 0; at < costs.size(); ++at)
    costs[at] = std::lerp(study.waits[at], study.totals.workingCycles() * costs[at] / weights,
                          mostToPart * study.load(limit));
  return costs;
}

std::vector<Line> costliestLines(const KernelStudy& study) {
  std::map<Place, double> sums;
  for (size_t at = 0; at < study.costs.size(); ++at)
    if (study.costs[at] > 0) sums[study.origins[at].place] += study.costs[at];
  std::multimap<double, const Place*, std::greater<>> ranked;
  for (const auto& [place, cycles] : sums) ranked.emplace(cycles, &place);
  std::vector<Line> lines;
  for (const auto& [cycles, place] : ranked)
    lines.emplace_back(study.lineAt(*place)).cycles = cycles;
  return lines;
}

std::string loadText(const KernelStudy& study, const Limit& limit) {
  if (limit.part != Limit::Part::Dram)
    return fmt::format("the {} at {} of the peak rate", limit.name, percent(study.load(limit)));
  const double peak = study.board.bytesPerSecond();
  return fmt::format("DRAM at {} of its {}", scaled(study.load(limit) * peak, "B/s"),
                     scaled(peak, "B/s"));
}

/// Whether accesses take far longer than they would in an idle memory system.
bool accessesQueue(const KernelStudy& study) {
  constexpr double longWait = 2.5;
  const record::Launch& sum = study.totals.sum;
  const double requests = sum.total(Count::Requests) - sum.of(Kind::GlobalStore)[Count::Requests];
  return sum.states[WarpState::LongScoreboard] >
         longWait * requests * study.board.chip.timing(arch::OpClass::Global).latency;
}

Verdict judge(const KernelStudy& study) {
  const Totals& totals = study.totals;
  const Limit& limit = busiest(study.limits);
  const size_t index = &limit - study.limits.data();
  if (totals.fixedCycles > totals.workingCycles())
    return {Bound::Launch,
            fmt::format("starting and ending a launch takes {} of its {} cycles; give each launch "
                        "more work, or merge launches",
                        grouped(study.each(totals.fixedCycles)),
                        grouped(study.each(totals.cycles))),
            index};
  if (study.load(limit) >= boundingLoad)
    return {limit.isMemory() ? Bound::Memory : Bound::Arithmetic,
            "once started, it keeps " + loadText(study, limit), index};

  const WarpState stall = mainStall(totals.sum.states);
  const std::string waits =
      fmt::format("warps spend {} of their time waiting for {}",
                  percent(totals.sum.states[stall], totals.sum.states.sum()), awaited(stall));
  const bool isThrottled = stall == WarpState::LgThrottle || stall == WarpState::MioThrottle ||
                           stall == WarpState::TexThrottle || stall == WarpState::Drain;
  if (isThrottled || (stall == WarpState::LongScoreboard && accessesQueue(study)))
    return {Bound::Memory, fmt::format("accesses queue up, and {}", waits), index};
  if (stall == WarpState::MathPipeThrottle) return {Bound::Arithmetic, waits, index};
  return {Bound::Latency,
          fmt::format("{}, which {} an SM cannot hide; the busiest part is {}", waits,
                      counted(study.warps(), "warp"), loadText(study, limit)),
          index};
}

} // namespace

std::string_view Verdict::name() const {
  constexpr std::array names{"memory", "arithmetic", "latency", "launch overhead"};
  return names[static_cast<size_t>(bound)];
}

KernelStudy::KernelStudy(const Run& run, Totals launches, Sources& sources)
    : board(run.board), kernel(run.kernelOf(launches.sum)), sources(sources),
      name(shortName(kernel)), totals(std::move(launches)), limits(limitsOf(board, kernel, totals)),
      origins(originsOf(kernel)), waits(blameWarpCycles(kernel, totals.sum.states)),
      cyclesPerWarpCycle(
          ratio(totals.workingCycles(), std::accumulate(waits.begin(), waits.end(), 0.0))) {
  for (double& cycles : waits) cycles *= cyclesPerWarpCycle;
  costs = costsOf(*this);
  lines = costliestLines(*this);
  verdict = judge(*this);
}

Line KernelStudy::lineAt(const Place& place) const {
  const std::string_view text =
      place.level == Place::Level::Source ? sources.source(place.file, place.line)
      : place.level == Place::Level::Ptx  ? sources.ptx(kernel, place.line)
                                          : kernel.instructions[place.line].text;
  return {place, std::string(trim(text))};
}

Line KernelStudy::firstLine() const {
  ir::Location location = kernel.instructions.front().location;
  while (location.inlinedAt != 0) location = kernel.inlineSites.at(location.inlinedAt - 1);
  if (location.sourceFile == 0 || location.sourceLine == 0) return lineOf(0);
  return lineAt({.file = kernel.files.at(location.sourceFile), .line = location.sourceLine});
}

double KernelStudy::warps() const {
  return ratio(totals.sum.states.sum(), totals.sum.smActiveCycles);
}

bool KernelStudy::hasSourceLines() const {
  return std::ranges::any_of(
      origins, [](const Origin& origin) { return origin.place.level == Place::Level::Source; });
}

std::string_view awaited(WarpState state) {
  switch (state) {
  case WarpState::Selected: return "nothing";
  case WarpState::NotSelected: return "a turn at the scheduler";
  case WarpState::Wait: return "the result of an earlier instruction";
  case WarpState::ShortScoreboard: return "shared memory or a slow unit";
  case WarpState::LongScoreboard: return "data from memory";
  case WarpState::MathPipeThrottle: return "a busy unit";
  case WarpState::MioThrottle: return "room in the queue of shared accesses";
  case WarpState::LgThrottle: return "room in the queue of global accesses";
  case WarpState::TexThrottle: return "room in the texture queue";
  case WarpState::Barrier: return "other warps at a barrier";
  case WarpState::Membar: return "stores to pass a fence";
  case WarpState::BranchResolving: return "a branch to resolve";
  case WarpState::NoInstruction: return "instructions to be fetched";
  case WarpState::ImcMiss: return "the constant cache";
  case WarpState::DispatchStall: return "the scheduler to finish replays";
  case WarpState::Drain: return "the last stores to leave";
  case WarpState::Sleeping: return "a sleep to end";
  case WarpState::Gmma: return "the tensor cores";
  default: return "something else";
  }
}

WarpState mainStall(const record::WarpCycles& states) {
  const auto first = states.values.begin() + static_cast<size_t>(WarpState::Wait);
  return static_cast<WarpState>(std::max_element(first, states.values.end()) -
                                states.values.begin());
}

} // namespace heddle::report
