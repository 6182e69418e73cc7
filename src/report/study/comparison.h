#pragma once

#include "report/study/study.h"

#include <memory>

namespace heddle::report {

/// One program on several boards, settings or targets.
struct Comparison {
  struct Variant {
    std::string label; ///< What sets it apart from the others.
    std::vector<std::string> settings, flags;
    std::unique_ptr<Run> run;
    int status = 0;
    std::string output, errors; ///< The program's.
    std::unique_ptr<Study> study;
  };
  /// A kernel in one variant.
  struct Cell {
    const KernelStudy* kernel = nullptr; ///< Null if the variant did not launch it.
    double speed = 0;                    ///< Relative to the first variant that did.
    std::string reason;                  ///< For the difference from that one.
  };
  struct Row {
    std::string kernel;
    std::vector<Cell> cells; ///< For each variant.
  };

  explicit Comparison(std::vector<Variant> variants);

  /// Whether the programs that succeeded printed different things.
  bool outputsDiffer() const;

  std::vector<Variant> variants;
  std::vector<Row> rows;
};

} // namespace heddle::report
