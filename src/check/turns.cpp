#include "check/turns.h"

#include <algorithm>

namespace heddle::check {

using namespace std::chrono_literals;

void Turns::started(const device::Task& task, bool mayWaitForHost) {
  running_[&task] = mayWaitForHost ? std::chrono::steady_clock::now() + 20ms : TimePoint::max();
  if (mayWaitForHost) changed_.notify_all();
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
