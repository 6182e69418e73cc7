#include "check/timeline.h"

#include "support/message.h"

#include <algorithm>
#include <utility>

namespace heddle::check {

void Timeline::open(Owner owner) {
  constexpr size_t stretchesKept = 1 << 20;
  const std::lock_guard lock(mutex_);
  if (isSpent_) return;
  if (stretches_.size() == stretchesKept) stretches_.pop_front();
  stretches_.push_back({end_, std::move(owner)});
}

void Timeline::extend(Time length) {
  if (!__builtin_add_overflow(end_, length, &end_)) return;
  const std::lock_guard lock(mutex_);
  stretches_.clear();
  if (!std::exchange(isSpent_, true)) say("after so long a run, races are no longer looked for");
}

void Timeline::forgetBefore(Time time) {
  const std::lock_guard lock(mutex_);
  while (!stretches_.empty() && stretches_.front().start < time) stretches_.pop_front();
}

Timeline::Owner Timeline::ownerOf(Cell access) const {
  const std::lock_guard lock(mutex_);
  const auto next = std::ranges::upper_bound(stretches_, access.bits, {}, &Stretch::start);
  return next == stretches_.begin() ? Owner{} : std::prev(next)->owner;
}

} // namespace heddle::check
