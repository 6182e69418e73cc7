#pragma once

#include "jit/runtime/tactic.h"

namespace heddle::jit {

/// Finds a program's quickest tactic while it runs. The champion does nearly all the work. Now and
/// then it runs a short slice of blocks and a challenger runs the next; two wins in a row take the
/// title. The worse a challenger loses, the longer it waits. Times are in nanoseconds.
class Tuner {
public:
  struct Slice {
    Tactic tactic = Tactic::Plain;
    uint64_t blocks = 0;
  };

  /// How to run the next of `blocks` blocks, out of a grid of `gridBlocks`.
  Slice next(Tactics offered, uint64_t blocks, uint64_t gridBlocks);
  /// What the slice that `next` gave last has cost, counting every worker that it kept waiting.
  void report(Slice slice, double cost);

private:
  struct Record {
    double due = 0, rest = 0; ///< On `clock_`.
    bool hasWon = false;
  };

  Record& recordOf(Tactic tactic) { return records_[static_cast<size_t>(tactic)]; }
  uint64_t blocksIn(double time) const;
  void judge(Slice trial, double cost);

  Tactic champion_ = Tactic::Plain, challenger_ = Tactic::Plain;
  enum class Stage : uint8_t { Working, Reference, Trial } stage_ = Stage::Working;
  double blockCost_ = 0; ///< In the last slice that was no challenger's.
  double clock_ = 0;     ///< The cost of all slices so far.
  std::array<Record, tacticNames.size()> records_;
};

} // namespace heddle::jit
