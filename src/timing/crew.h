#pragma once

#include "support/thread.h"

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

namespace heddle::timing {

/// Host threads that help their owner through a batch of numbered tasks. The owner takes tasks from
/// the front and the helpers from the back, so it never waits for one that has yet to wake up.
class Crew {
public:
  /// `member` is 0 for the owner, and otherwise below the crew's size.
  using Task = std::function<void(size_t task, uint32_t member)>;

  /// `size` counts the owner. The helpers start with the first batch that wants them.
  Crew(uint32_t size, Task task) : size_(size), task_(std::move(task)) {}
  ~Crew();

  uint32_t size() const { return size_; }
  /// The batch before it must be finished.
  void begin(size_t tasks, bool wantsHelp);
  /// Returns once the first so many tasks are done. If any threw, it finishes the whole batch and
  /// throws what the first of them did.
  void finish(size_t tasks);

private:
  using Lock = std::unique_lock<std::mutex>;

  void help(uint32_t member);
  void complete(size_t tasks, Lock& lock);
  void perform(size_t task, uint32_t member, Lock& lock);

  const uint32_t size_;
  const Task task_;
  std::mutex mutex_;
  std::condition_variable hasWork_, hasProgress_;
  size_t front_ = 0, back_ = 0; ///< The tasks that nobody has taken.
  std::vector<bool> isDone_;
  std::exception_ptr failure_;
  size_t failedTask_ = 0;
  bool isOpen_ = false, isEnding_ = false;
  std::deque<Thread> helpers_;
};

} // namespace heddle::timing
