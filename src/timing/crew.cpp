#include "timing/crew.h"

#include <algorithm>
#include <utility>

namespace heddle::timing {

Crew::~Crew() {
  const Lock lock(mutex_);
  isEnding_ = true;
  hasWork_.notify_all();
}

void Crew::begin(size_t tasks, bool wantsHelp) {
  Lock lock(mutex_);
  front_ = 0;
  back_ = tasks;
  isDone_.assign(tasks, false);
  isOpen_ = wantsHelp;
  if (!wantsHelp) return;
  for (uint32_t member = helpers_.size() + 1; member < size_; ++member)
    helpers_.emplace_back("heddle-timing", [this, member] { help(member); });
  lock.unlock();
  hasWork_.notify_all();
}

void Crew::finish(size_t tasks) {
  Lock lock(mutex_);
  complete(tasks, lock);
  if (!failure_) return;
  complete(isDone_.size(), lock);
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Crew::complete(size_t tasks, Lock& lock) {
  while (front_ < std::min(tasks, back_)) perform(front_++, 0, lock);
  hasProgress_.wait(
      lock, [&] { return std::all_of(isDone_.begin(), isDone_.begin() + tasks, std::identity{}); });
}

void Crew::help(uint32_t member) {
  for (Lock lock(mutex_);;) {
    hasWork_.wait(lock, [&] { return isEnding_ || (isOpen_ && front_ < back_); });
    if (isEnding_) return;
    perform(--back_, member, lock);
    hasProgress_.notify_one();
  }
}

void Crew::perform(size_t task, uint32_t member, Lock& lock) {
  std::exception_ptr failure;
  lock.unlock();
  try {
    task_(task, member);
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  isDone_[task] = true;
  if (!failure || (failure_ && failedTask_ < task)) return;
  failure_ = failure;
  failedTask_ = task;
}

} // namespace heddle::timing
