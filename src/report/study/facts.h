#pragma once

#include "report/study/study.h"

// The rows of figures that the terminal and the page both show.
namespace heddle::report {

struct Fact {
  std::string label, text;
};

/// Counts are the mean for one launch.
std::vector<Fact> factsOf(const KernelStudy& kernel);
std::vector<Fact> factsOf(const Study& study);

/// Such as "<<<64, 256>>>, the mean of 20 launches".
std::string launchesOf(const KernelStudy& kernel);
/// Such as "registers and warps".
std::string occupancyLimiter(const arch::Occupancy& occupancy);
/// Such as "1,200 cycles at stake (25%)".
std::string stakeText(const KernelStudy& kernel, const Finding& finding);
std::string stakeText(const Study& study, const Finding& finding);
/// How to get source lines; empty if the kernel has them.
std::string_view lineAdvice(const KernelStudy& kernel);

} // namespace heddle::report
