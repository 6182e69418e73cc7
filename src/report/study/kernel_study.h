#pragma once

#include "record/options.h"
#include "report/study/limits.h"
#include "report/study/sources.h"

namespace heddle::report {

/// A place and the cycles that are spent on it.
struct Line {
  Place place;
  std::string text;
  double cycles = 0;
};

struct Verdict {
  enum class Bound : uint8_t { Memory, Arithmetic, Latency, Launch };

  Bound bound = Bound::Latency;
  std::string reason;
  size_t limit = 0; ///< The one among the kernel's limits that bounds it, or else the busiest.

  /// Such as "launch overhead".
  std::string_view name() const;
};

struct Finding {
  std::string_view id; ///< Stable, for JSON.
  std::string title, evidence, fix;
  Line line; ///< Its `cycles` are those at stake: an estimate of what the fix would save.
};

/// What a kernel takes when a part of the hardware costs nothing.
struct BoundingTest {
  std::string_view name;
  double cycles = 0;
};

/// All that the reports say of one kernel. Cycles are summed over its launches.
struct KernelStudy {
  KernelStudy(const Run& run, Totals totals, Sources& sources);

  const record::Counts& counts(size_t instruction) const {
    return kernel.counters[instruction].counts;
  }
  Line lineOf(size_t instruction) const { return lineAt(origins[instruction].place); }
  Line lineAt(const Place& place) const;
  /// Where the kernel itself starts, for what has no line of its own.
  Line firstLine() const;
  /// The mean for one launch.
  double each(double total) const { return total / double(totals.launches.size()); }
  double seconds() const { return totals.cycles / hertzOf(board); }
  double load(const Limit& limit) const { return limit.cycles / totals.workingCycles(); }
  /// Resident on an SM that has any, on average.
  double warps() const;
  bool hasSourceLines() const;

  const arch::Board& board;
  const record::Kernel& kernel;
  Sources& sources;
  std::string name;
  Totals totals;
  std::vector<Limit> limits;
  std::vector<Origin> origins; ///< For each instruction,
  std::vector<double> waits;   ///< the working cycles, shared out as warps spend their time,
  std::vector<double> costs;   ///< and the same, but first as it occupies the busiest part.
  double cyclesPerWarpCycle = 0;
  std::vector<Line> lines; ///< Costliest first.
  Verdict verdict;
  std::vector<Finding> findings; ///< Likewise.
  std::vector<BoundingTest> boundingTests;
};

/// Such as "the result of an earlier instruction".
std::string_view awaited(record::WarpState state);
/// The state in which warps spend the most cycles, of those in which they cannot issue.
record::WarpState mainStall(const record::WarpCycles& states);

} // namespace heddle::report
