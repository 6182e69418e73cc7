#include "report/study/comparison.h"

#include "report/words.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace heddle::report {
namespace {

using record::Count;
using record::Traffic;
using Bound = Verdict::Bound;

/// A smaller ratio than this is no difference worth naming.
constexpr double noticeable = 1.03;
/// The same for figures that move a little with every other.
constexpr double marked = 1.15;

/// Says why one run of a kernel is slower than another, from what bounds the slower one.
class Explanation {
public:
  Explanation(const KernelStudy& slow, const KernelStudy& fast) : slow_(slow), fast_(fast) {}

  /// Each is a phrase about the slower run.
  std::vector<std::string> causes() && {
    const auto launches = [](const KernelStudy& k) { return double(k.totals.launches.size()); };
    more("it makes {} launches, not {}", launches, grouped);
    if (slow_.verdict.bound == Bound::Launch)
      more(
          "a launch takes {} to start and end, not {}",
          [](const KernelStudy& k) { return k.each(k.totals.fixedCycles) / hertz(k); }, duration);
    else if (slow_.load(limitOf(slow_)) >= 0.5)
      addThroughput();
    if (causes_.empty() || slow_.verdict.bound == Bound::Latency) addLatency();
    addFindings();
    addTarget();
    return std::move(causes_);
  }

private:
  static double hertz(const KernelStudy& kernel) { return hertzOf(kernel.board); }
  const Limit& limitOf(const KernelStudy& kernel) const {
    return kernel.limits[slow_.verdict.limit];
  }

  /// Adds `phrase` if the slower run has noticeably more of a figure; with `sign` -1, less.
  template <class Figure, class Show>
  bool more(const std::string& phrase, Figure figureOf, const Show& show, int sign = 1) {
    const double slow = figureOf(slow_), fast = figureOf(fast_);
    const bool differs = sign > 0 ? slow > noticeable * fast : fast > noticeable * slow;
    if (differs) causes_.push_back(fmt::format(fmt::runtime(phrase), show(slow), show(fast)));
    return differs;
  }
  template <class Figure, class Show>
  bool less(const std::string& phrase, Figure figureOf, const Show& show) {
    return more(phrase, figureOf, show, -1);
  }

  void addThroughput() {
    const Limit& limit = limitOf(slow_);
    const auto amount = [&](const char* suffix) {
      return [unit = std::string(limit.workUnit) + suffix](double value) {
        return scaled(value, unit);
      };
    };
    const std::string part = (limit.part == Limit::Part::Dram ? "" : "the ") + limit.name;
    if (more(
            "it gives " + part + " {}, not {}",
            [&](const KernelStudy& k) { return k.each(limitOf(k).work); }, amount("")) &&
        !limit.isInSm())
      addCaches();
    if (limitOf(fast_).work != 0 && fast_.load(limitOf(fast_)) > 0.01)
      less(
          part + " can take {}, not {}",
          [&](const KernelStudy& k) {
            return ratio(limitOf(k).work * hertz(k), limitOf(k).cycles);
          },
          amount("/s"));
  }

  void addCaches() {
    for (const auto& [cache, hits, lookups] :
         {std::tuple("L1", Traffic::L1Hits, Traffic::L1Sectors),
          {"L2", Traffic::L2Hits, Traffic::L2Sectors}}) {
      const auto rate = [hits = hits, lookups = lookups](const KernelStudy& k) {
        return ratio(k.totals.sum.traffic[hits], k.totals.sum.traffic[lookups]);
      };
      if (rate(fast_) > rate(slow_) + 0.05)
        less(std::string(cache) + " serves {} of its accesses, not {}", rate,
             [](double share) { return percent(share); });
    }
  }

  void addLatency() {
    more(
        "it executes {} instructions, not {}",
        [](const KernelStudy& k) { return k.each(k.totals.sum.total(Count::Executed)); }, grouped);
    less("its SMs run at {}, not {}", hertz, [](double value) { return scaled(value, "Hz"); });
    const auto warps = [](const KernelStudy& k) {
      return k.totals.sum.states.sum() / k.totals.workingCycles();
    };
    if (warps(fast_) > marked * warps(slow_))
      less("it has {} warps at work, not {}", warps, grouped);
    addCaches();
    addStalls();
  }

  /// The wait that has grown the most, for each instruction.
  void addStalls() {
    const auto waitOf = [](const KernelStudy& kernel, size_t state) {
      const record::Launch& sum = kernel.totals.sum;
      return ratio(sum.states.values[state], sum.total(Count::Executed));
    };
    const auto growth = [&](size_t state) { return waitOf(slow_, state) - waitOf(fast_, state); };
    size_t worst = 1;
    for (size_t state = worst; state < record::warpStateCount; ++state)
      if (growth(state) > growth(worst)) worst = state;
    if (growth(worst) >= 0.1 && waitOf(slow_, worst) > marked * waitOf(fast_, worst))
      more(
          fmt::format("an instruction waits {{}} cycles for {}, not {{}}",
                      awaited(static_cast<record::WarpState>(worst))),
          [&](const KernelStudy& kernel) { return waitOf(kernel, worst); },
          [](double cycles) { return fmt::format("{:.1f}", cycles); });
  }

  void addTarget() {
    const record::Kernel &slow = slow_.kernel, &fast = fast_.kernel;
    if (slow_.board.id == fast_.board.id && slow.virtualTarget != fast.virtualTarget)
      causes_.push_back(fmt::format("its code comes from compute_{}, not compute_{}",
                                    slow.virtualTarget, fast.virtualTarget));
  }

  void addFindings() {
    for (const Finding& finding : slow_.findings)
      if (std::ranges::count(fast_.findings, finding.id, &Finding::id) == 0)
        return causes_.push_back(fmt::format("it alone has the finding \"{}\", at {}",
                                             finding.title, finding.line.place.name()));
  }

  const KernelStudy &slow_, &fast_;
  std::vector<std::string> causes_;
};

std::string reasonFor(const KernelStudy& kernel, const std::string& label, const KernelStudy& base,
                      const std::string& baseLabel) {
  const bool isSlower = kernel.seconds() > base.seconds();
  const KernelStudy &slow = isSlower ? kernel : base, &fast = isSlower ? base : kernel;
  const double factor = slow.seconds() / fast.seconds();
  if (factor < noticeable)
    return fmt::format("{} is as fast as {}. It is bound by {}: {}.", label, baseLabel,
                       kernel.verdict.name(), kernel.verdict.reason);
  const std::vector<std::string> causes = Explanation(slow, fast).causes();
  return fmt::format("{} takes {:.2f} times as long as {}. It is bound by {}: {}.",
                     isSlower ? label : baseLabel, factor, isSlower ? baseLabel : label,
                     slow.verdict.name(),
                     causes.empty() ? slow.verdict.reason : join(causes, "; "));
}

} // namespace

Comparison::Comparison(std::vector<Variant> runs) : variants(std::move(runs)) {
  // Several processes or modules may have kernels of one name, which are matched in order.
  std::map<std::pair<std::string, size_t>, size_t> positions;
  for (size_t column = 0; column < variants.size(); ++column) {
    Variant& variant = variants[column];
    variant.study = std::make_unique<Study>(*variant.run);
    std::map<std::string, size_t> namesakes;
    for (const KernelStudy& kernel : variant.study->kernels) {
      const std::string& name = kernel.kernel.name;
      const auto [position, isNew] = positions.try_emplace({name, namesakes[name]++}, rows.size());
      if (isNew) rows.push_back({kernel.name, std::vector<Cell>(variants.size())});
      std::vector<Cell>& cells = rows[position->second].cells;
      cells[column].kernel = &kernel;
      const size_t first =
          std::ranges::find_if(cells, [](const Cell& cell) { return cell.kernel; }) - cells.begin();
      const KernelStudy& base = *cells[first].kernel;
      cells[column].speed = base.seconds() / kernel.seconds();
      if (first != column)
        cells[column].reason = reasonFor(kernel, variant.label, base, variants[first].label);
    }
  }
}

bool Comparison::outputsDiffer() const {
  std::set<std::string_view> outputs;
  for (const Variant& variant : variants)
    if (variant.status == 0) outputs.insert(variant.output);
  return outputs.size() > 1;
}

} // namespace heddle::report
