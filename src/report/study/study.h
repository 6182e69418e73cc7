#pragma once

#include "report/study/kernel_study.h"

#include <deque>

namespace heddle::report {

/// What the board can afford in a given time, against what the timed launches spend.
struct Budget {
  struct Item {
    std::string name;
    std::string_view unit;
    double afforded = 0, spent = 0;
  };

  double seconds = 0, spentSeconds = 0;
  std::vector<Item> items;

  bool isOver() const { return spentSeconds > seconds; }
};

/// When the device was at work, in cycles. Work that overlaps counts once.
struct Activity {
  double end = 0, inKernels = 0, inCopies = 0, inEither = 0;
};

/// All that the reports say of a run, which must outlive it.
struct Study {
  explicit Study(const Run& run);
  Study(const Study&) = delete;

  /// `rerun` is the same program with a part of the hardware made free. Returns false, and adds
  /// nothing, if it did not make the same launches.
  bool addBoundingTest(std::string_view name, const Run& rerun);
  void setBudget(double seconds);
  double seconds(double cycles) const { return run.seconds(cycles); }

  const Run& run;
  Sources sources;
  std::deque<KernelStudy> kernels; ///< In the order of their first launches.
  Activity activity;
  std::vector<Finding> findings; ///< Those of the whole program.
  std::optional<Budget> budget;
};

/// Whether it crosses the bus between host and device.
bool crossesBus(const record::Transfer& transfer);
/// Such as "copy to device".
std::string_view name(record::Transfer::Direction direction);

} // namespace heddle::report
