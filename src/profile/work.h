#pragma once

#include "device/grid.h"
#include "timing/engines.h"
#include "timing/grid.h"

namespace heddle::profile {

/// A task from its submission until it is done.
struct Work : timing::Command {
  device::TaskPtr task;
  uint32_t unmet = 0; ///< The tasks that it follows, and its own way to the device.
  std::vector<Work*> dependents;
  bool isFinishing = false; ///< It has run, and waits for work that it queued itself.
  bool isQueued = false;

  timing::Cycle submitted = 0;
  uint64_t stream = 0;
  timing::Engine* engine = nullptr;
  std::optional<record::Transfer> transfer;
  std::optional<uint64_t> writesAt; ///< Counted from the start of its device's memory.
  device::Grid* launch = nullptr;
  uint64_t launchNumber = 0;
  bool isChosen = false;
  std::unique_ptr<timing::Grid> grid;

  /// Launches whose ends are reported together.
  struct Signal {
    std::vector<Work*> members;
    size_t ended = 0;
  };
  std::shared_ptr<Signal> signal;
};

} // namespace heddle::profile
