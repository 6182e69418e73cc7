#pragma once

#include "report/study/kernel_study.h"

namespace heddle::report {

/// One instruction's way through the stages. Clocks count from the SM's first issue.
///
/// The model knows when an instruction is fetched, issued and done. Decoding is drawn in the clock
/// after the fetch, operands are read as it issues, and write-back is its last clock.
struct Passage {
  const record::Issue* issue = nullptr;
  int64_t waitsFrom = 0; ///< Where `issue->waits` begin.
  int64_t fetch = 0, read = 0, writeBack = 0;

  /// F, D, R, E or W; '-' while it is decoded and waits to issue; ' ' outside its life.
  char stageAt(int64_t clock) const;
  /// What its warp does, if `clock` lies between the warp's previous issue and this one.
  std::optional<record::WarpState> stateAt(int64_t clock) const;
  /// The first and last lanes in its unit at `clock`, if it holds the unit then.
  std::optional<std::pair<unsigned, unsigned>> lanesAt(int64_t clock) const;
};

/// The recorded window of the kernel's first launch, in order of issue.
std::vector<Passage> passagesOf(const KernelStudy& kernel);
/// A clock at which the SM is busy. There must be a passage.
int64_t busyClock(std::span<const Passage> passages);

/// The letter that stands for a state in a row of warps.
char letterOf(record::WarpState state);

} // namespace heddle::report
