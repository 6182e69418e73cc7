#include "check/turns.h"

#include "device/grid.h"

#include <algorithm>

namespace heddle::check {

namespace {

constexpr std::chrono::milliseconds patience(20);

} // namespace

void Turns::started(const device::Task& task, bool mayWaitForHost) {
  running_[&task] = mayWaitForHost ? std::chrono::steady_clock::now() + patience : TimePoint::max();
  if (mayWaitForHost) changed_.notify_all();
}

void Turns::progressed(const device::Task& task) {
  TimePoint& until = running_.at(&task);
  until = std::max(until, std::chrono::steady_clock::now() + patience);
}

bool Turns::runsOnlyCode() const {
  return std::ranges::all_of(running_, [](const auto& entry) {
    return entry.first->shape.runsUserCode || dynamic_cast<const device::Grid*>(entry.first);
  });
}

void Turns::completed(const device::Task& task) {
  --outstanding_;
  running_.erase(&task);
  changed_.notify_all();
}

void Turns::holdHost(std::unique_lock<std::mutex>& lock) {
  while (!isDeviceIdle()) {
    const auto last =
        std::ranges::max_element(running_, {}, [](auto& task) { return task.second; });
    // With none running, the next is about to start.
    if (last == running_.end() || last->second == TimePoint::max())
      changed_.wait(lock);
    else if (const TimePoint end = last->second; end > std::chrono::steady_clock::now())
      changed_.wait_until(lock, end);
    else
      return;
  }
}

} // namespace heddle::check
