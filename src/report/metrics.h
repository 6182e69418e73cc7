#pragma once

#include "arch/board.h"
#include "record/profile.h"

#include <variant>

namespace heddle::report {

inline double hertzOf(const arch::Board& board) { return 1e6 * board.clocks.smMegahertz; }

/// A run and the board that it ran on: what every report is made from.
struct Run {
  arch::Board board;
  record::Profile profile;

  const record::Kernel& kernelOf(const record::Launch& launch) const {
    return profile.kernels[launch.kernel];
  }
  double seconds(double cycles) const { return cycles / hertzOf(board); }
};

/// Under Nsight Compute's name, and in its base unit.
struct Metric {
  std::string name;
  std::variant<uint64_t, double> value;
};

/// The same names in the same order for every launch and board.
std::vector<Metric> metrics(const Run& run, const record::Launch& launch);

/// The percentage of branches that kept their warps together.
double branchEfficiency(const record::Launch& launch);
uint64_t dramBytes(const record::Launch& launch);
/// What its threads asked of global and texture memory.
uint64_t requestedBytes(const record::Launch& launch);

/// Nsight Compute's name, such as "long_scoreboard".
std::string_view name(record::WarpState state);
/// The name that older profilers had for it, such as "data request".
std::string_view plainName(record::WarpState state);

/// Without its return type and parameters, as in "reduce<256>".
std::string shortName(const record::Kernel& kernel);

} // namespace heddle::report
