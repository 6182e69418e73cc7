#pragma once

#include "report/study/study.h"

namespace heddle::report {

/// Those with enough at stake, costliest first.
std::vector<Finding> findingsOf(const KernelStudy& kernel, const Study& study);
std::vector<Finding> copyFindings(const Study& study);

/// What a fix would take away from a kernel, and what that would save.
class Waste {
public:
  enum class Of : uint8_t {
    Instructions, ///< They go, with all that they cost.
    Traffic,      ///< Accesses stay and keep their latency, but move less.
    Waiting,      ///< All the work stays.
  };

  Waste(const KernelStudy& kernel, Of of) : kernel_(kernel), of_(of) {}

  /// The fix takes away this fraction of what the instruction costs.
  void add(size_t instruction, double fraction);
  bool isEmpty() const { return fractions_.empty(); }

  /// An instruction of the line that wastes the most. There must be one.
  size_t worst() const;
  /// The counts of the wasteful instructions on that line.
  record::Counts worstCounts() const;
  /// The cycles saved, until some other part of the board becomes the bound.
  double stake() const;
  /// At the worst line. It names other lines that matter after `evidence`.
  Finding finding(std::string_view id, std::string title, std::string evidence,
                  std::string fix) const;

private:
  double cyclesAfter(const Limit& limit) const;
  /// Lines and an instruction of each, by their share of the waste.
  std::multimap<double, size_t, std::greater<>> rankedLines() const;

  const KernelStudy& kernel_;
  const Of of_;
  std::map<size_t, double> fractions_;
};

/// The share of its peak rate that a part can be expected to keep up.
inline constexpr double attainableLoad = 0.9;

// Each adds what it finds, however little is at stake.
void examineArithmetic(const KernelStudy& kernel, std::vector<Finding>& findings);
void examineAccesses(const KernelStudy& kernel, std::vector<Finding>& findings);
void examineControl(const KernelStudy& kernel, std::vector<Finding>& findings);
void examineLaunches(const KernelStudy& kernel, const Study& study, std::vector<Finding>& findings);

} // namespace heddle::report
