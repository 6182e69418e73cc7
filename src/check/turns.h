#pragma once

#include "device/task.h"

#include <condition_variable>
#include <map>

namespace heddle::check {

/// Has the host's code and the device's work take turns, so that the host can be watched while the
/// device is idle. A call that queues work returns once that has run. The run's lock guards this.
class Turns {
public:
  using TimePoint = std::chrono::steady_clock::time_point;

  void submitted() { ++outstanding_; }
  /// One that `mayWaitForHost` holds the host up only for a moment after its last progress.
  void started(const device::Task& task, bool mayWaitForHost);
  void progressed(const device::Task& task);
  void completed(const device::Task& task);

  bool isDeviceIdle() const { return outstanding_ == 0; }
  /// Whether all that runs is kernels and callbacks, which say what memory they use.
  bool runsOnlyCode() const;
  void holdHost(std::unique_lock<std::mutex>& lock);

private:
  uint64_t outstanding_ = 0;
  std::map<const device::Task*, TimePoint> running_; ///< Until when each holds the host up.
  std::condition_variable changed_;
};

} // namespace heddle::check
