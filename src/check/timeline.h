#pragma once

#include "check/cell.h"

#include <deque>
#include <memory>
#include <mutex>

namespace heddle::check {

struct Launch;

/// Deals out stretches of time to blocks, so that the time of an access also tells whose it is. A
/// block's times go up, and so do those of launches that follow each other.
class Timeline {
public:
  struct Owner {
    std::shared_ptr<Launch> launch; ///< Null if it is forgotten.
    uint64_t block = 0;
  };

  // These are for the thread that runs kernels.

  /// No time from here on is taken.
  Time end() const { return end_; }
  /// Starts a stretch at `end`, which has no length yet.
  void open(Owner owner);
  /// Lengthens the last stretch.
  void extend(Time length);
  void forgetBefore(Time time);

  /// On any thread.
  Owner ownerOf(Cell access) const;

private:
  struct Stretch {
    Time start;
    Owner owner;
  };

  mutable std::mutex mutex_;
  std::deque<Stretch> stretches_;
  Time end_ = tick;
  bool isSpent_ = false;
};

} // namespace heddle::check
