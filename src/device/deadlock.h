#pragma once

#include "device/task.h"

#include <optional>
#include <string>
#include <vector>

namespace heddle::device {

/// A parked part that can tell when it is getting nowhere.
class Idler : public Task::Suspended {
public:
  /// Whether it is known to do nothing, again and again, until something else changes memory.
  virtual bool isIdling() const = 0;
  /// Nothing ever will. Returns whether it has reported that as a fault.
  virtual bool reportDeadlock(bool hasUnstartedParts) = 0;
};

/// What a worker has done so far.
struct Pulse {
  uint64_t moves = 0;      ///< Goes up when it gets anywhere, and is odd while it starts parts.
  uint64_t idleRounds = 0; ///< Rounds of its parked parts in which they all did nothing.
  int thread = 0;          ///< The one that made those lately.
  bool hasParkedParts = false;
};

/// Proves that parked parts will wait for ever: for a while no worker has got anywhere, and every
/// other thread of the process has been asleep with no time limit. A host that computes, sleeps or
/// reads a file may yet set a flag or queue more work, so it is never given up on.
class DeadlockWatch {
public:
  /// Whether it is time to look again.
  bool isDue() const { return std::chrono::steady_clock::now() >= due_; }
  bool isDeadlocked(std::vector<Pulse> pulses);

  /// Whether the host has ever had memory that kernels reach, and another process some of the
  /// arenas.
  static inline std::atomic<bool> hasHostMemory = false, sharesMemory = false;

private:
  std::chrono::steady_clock::time_point due_;
  // As they were when they last changed.
  std::vector<Pulse> pulses_;
  std::optional<std::string> sleepers_;
};

} // namespace heddle::device
