#pragma once

#include "timing/grid.h"

#include <chrono>

namespace heddle::profile {

/// A line on the terminal, if stderr is one, that says how far a long launch has come.
class Progress {
public:
  Progress();

  void show(const timing::Grid& grid, timing::Cycle now);
  /// For before anything else is printed.
  void clear();

private:
  const bool isTerminal_;
  bool isShown_ = false;
  std::chrono::steady_clock::time_point due_;
};

} // namespace heddle::profile
