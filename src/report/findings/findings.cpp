#include "report/findings/findings.h"

#include "report/words.h"
#include "support/text.h"

#include <algorithm>

namespace heddle::report {

using record::Count;

std::vector<Finding> findingsOf(const KernelStudy& kernel, const Study& study) {
  constexpr double leastOfWork = 0.08, leastOfLaunch = 0.05;
  std::vector<Finding> all, kept;
  if (kernel.lines.empty()) return all;
  examineArithmetic(kernel, all);
  examineAccesses(kernel, all);
  examineControl(kernel, all);
  examineLaunches(kernel, study, all);
  const double least =
      std::max(leastOfWork * kernel.totals.workingCycles(), leastOfLaunch * kernel.totals.cycles);
  std::multimap<double, Finding*, std::greater<>> ranked;
  for (Finding& finding : all)
    if (finding.line.cycles >= least) ranked.emplace(finding.line.cycles, &finding);
  for (const auto& [cycles, finding] : ranked) kept.push_back(std::move(*finding));
  return kept;
}

void Waste::add(size_t instruction, double fraction) {
  if (fraction <= 0 || kernel_.counts(instruction)[Count::Executed] == 0) return;
  double& sum = fractions_[instruction];
  sum = std::min(sum + fraction, 1.0);
}

std::multimap<double, size_t, std::greater<>> Waste::rankedLines() const {
  // A store may cost its warp nothing, so accesses are ranked by what they move.
  const auto sizeOf = [&](size_t at) -> double {
    const record::Counts& counts = kernel_.counts(at);
    return of_ == Of::Traffic
               ? counts[Count::Passes] + counts[Count::Transactions] + counts[Count::Collisions]
               : kernel_.costs[at];
  };
  std::map<Place, std::pair<size_t, double>> sums;
  for (const auto& [at, fraction] : fractions_) {
    auto& [largest, sum] = sums.try_emplace(kernel_.origins[at].place, at, 0).first->second;
    if (sizeOf(at) > sizeOf(largest)) largest = at;
    sum += fraction * sizeOf(at);
  }
  std::multimap<double, size_t, std::greater<>> ranked;
  for (const auto& [place, sum] : sums) ranked.emplace(sum.second, sum.first);
  return ranked;
}

size_t Waste::worst() const { return rankedLines().begin()->second; }

record::Counts Waste::worstCounts() const {
  const Place& place = kernel_.origins[worst()].place;
  record::Counts counts;
  for (const auto& [at, fraction] : fractions_)
    if (kernel_.origins[at].place == place) counts += kernel_.counts(at);
  return counts;
}

double Waste::cyclesAfter(const Limit& limit) const {
  if (of_ == Of::Waiting || (of_ == Of::Traffic && limit.part >= Limit::Part::Issue))
    return limit.cycles;
  const auto weightOf = [&](size_t at) {
    return limit.weightOf(kernel_.board.chip, kernel_.kernel.instructions[at], kernel_.counts(at));
  };
  double whole = 0, removed = 0, neededBytes = 0;
  for (size_t at = 0; at < kernel_.costs.size(); ++at) {
    whole += weightOf(at);
    if (of_ == Of::Traffic || !fractions_.contains(at))
      neededBytes += kernel_.counts(at)[Count::BytesWanted];
  }
  for (const auto& [at, fraction] : fractions_) removed += fraction * weightOf(at);
  double left = 1 - ratio(removed, whole);
  // What the caches absorb never reached DRAM, so it may have had no more than was wanted.
  if (limit.part == Limit::Part::Dram)
    left = std::max(left, std::min(1.0, ratio(neededBytes, limit.work)));
  return limit.cycles * left;
}

double Waste::stake() const {
  double waiting = 0;
  for (const auto& [at, fraction] : fractions_) {
    const double latency =
        kernel_.board.chip.timing(kernel_.kernel.instructions[at].opClass).latency;
    const double kept = of_ == Of::Traffic ? kernel_.counts(at)[Count::Executed] * latency *
                                                 kernel_.cyclesPerWarpCycle
                                           : 0;
    waiting += std::clamp(kernel_.waits[at] - kept, 0.0, fraction * kernel_.waits[at]);
  }
  const double before = busiest(kernel_.limits).cycles, working = kernel_.totals.workingCycles();
  double after = 0;
  for (const Limit& limit : kernel_.limits) after = std::max(after, cyclesAfter(limit));
  const double floor = after / std::max(attainableLoad, before / working);
  return std::max(std::min(std::max(waiting, before - after), working - floor), 0.0);
}

Finding Waste::finding(std::string_view id, std::string title, std::string evidence,
                       std::string fix) const {
  constexpr size_t mostOthers = 3;
  constexpr double leastShare = 0.25;
  const auto ranked = rankedLines();
  std::vector<std::string> others;
  for (auto line = std::next(ranked.begin()); line != ranked.end(); ++line)
    if (others.size() < mostOthers && line->first >= leastShare * ranked.begin()->first)
      others.push_back(kernel_.origins[line->second].place.name());
  if (!others.empty()) evidence += " Also at " + join(others, ", ") + '.';
  Finding finding{id, std::move(title), std::move(evidence), std::move(fix),
                  kernel_.lineOf(ranked.begin()->second)};
  finding.line.cycles = stake();
  return finding;
}

} // namespace heddle::report
