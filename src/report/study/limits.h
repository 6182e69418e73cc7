#pragma once

#include "report/metrics.h"

#include <span>

namespace heddle::report {

/// The launches of one kernel, summed.
struct Totals {
  record::Launch sum; ///< Its shape and occupancy are those of the longest launch.
  std::vector<const record::Launch*> launches;
  double cycles = 0;
  double fixedCycles = 0; ///< The part that an empty kernel would take too.

  double workingCycles() const { return std::max(cycles - fixedCycles, 1.0); }
};

/// One for each of the run's kernels.
std::vector<Totals> totalsOf(const Run& run);
double fixedCyclesOf(const arch::Board& board, const record::Launch& launch);

/// A part of the board whose throughput can bound a kernel.
struct Limit {
  enum class Part : uint8_t { Dram, L2, Bus, Atomics, DataPath, Issue, Unit };

  Part part = Part::Dram;
  arch::Unit unit = arch::Unit::Core; ///< For `Part::Unit`.
  std::string name;
  double work = 0;
  std::string_view workUnit; ///< "B", or else the name of what is counted.
  double cycles = 0; ///< That the work takes at the part's peak rate, on the SMs that were in use.

  bool isMemory() const;
  bool isInSm() const { return part >= Part::DataPath; }
  /// An instruction's part of the work, in proportion to that of others.
  double weightOf(const arch::Chip& chip, const record::Instruction& instruction,
                  const record::Counts& counts) const;
};

/// The same parts in the same order for every kernel and board.
std::vector<Limit> limitsOf(const arch::Board& board, const record::Kernel& kernel,
                            const Totals& totals);
const Limit& busiest(std::span<const Limit> limits);

/// Such as "FP64 unit".
std::string_view unitName(arch::Unit unit);

/// Operations of one kind, and the board's peak rate for them. A multiply-add counts as two.
struct Arithmetic {
  std::string_view name;
  double operations = 0, perSecond = 0;
};
/// The same kinds in the same order for every kernel and board.
std::vector<Arithmetic> arithmeticOf(const arch::Board& board, const record::Launch& launch);

} // namespace heddle::report
