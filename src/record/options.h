#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace heddle::record {

/// Parts of the hardware that a run may treat as costing nothing, to show what they are worth.
struct Ideals {
  bool memory = false;     ///< Every global, local and texture access is one transaction that hits.
  bool arithmetic = false; ///< Arithmetic takes only its issue slot.
  bool banks = false;      ///< Shared memory has no conflicts.
};

/// What `heddle profile` asks of the program that it starts, beside the board.
struct Options {
  std::string folder;                                ///< Each process writes its journal here.
  std::string kernel;                                ///< Time only kernels whose name holds this.
  uint64_t launchSkip = 0, launchCount = UINT64_MAX; ///< Of those.
  bool flushesCaches = true;
  Ideals ideals;
  /// The window of `Launch::pipeline`: this many cycles, from so many after the SM's first issue.
  uint64_t pipelineStart = 0, pipelineCycles = 0;

  /// For the processes that this one starts.
  void exportToEnvironment() const;
  /// Nothing unless this process is being profiled.
  static std::optional<Options> fromEnvironment();
};

} // namespace heddle::record
