#pragma once

#include "timing/memory/packet.h"

#include <span>
#include <utility>
#include <vector>

namespace heddle::timing {

/// Packets that pass between host threads, first in and first out. It keeps their times beside
/// them, so that handing them on touches none and a reader can prefetch many at once.
class Mailbox {
public:
  struct Entry {
    Packet* packet;
    Cycle due;
  };

  void push(Packet& packet) { entries_.push_back({&packet, packet.due}); }
  /// Moves all of `other` to its end.
  void append(Mailbox& other) {
    if (other.entries_.empty()) return;
    if (2 * taken_ >= std::ssize(entries_))
      entries_.erase(entries_.begin(), entries_.begin() + std::exchange(taken_, 0));
    entries_.insert(entries_.end(), other.waiting().begin(), other.waiting().end());
    other.clear();
  }
  void clear() {
    entries_.clear();
    taken_ = 0;
  }

  std::span<const Entry> waiting() const { return std::span(entries_).subspan(taken_); }
  /// Of the first; `never` if there is none.
  Cycle nextDue() const { return taken_ == std::ssize(entries_) ? never : entries_[taken_].due; }
  Packet& pop() { return *entries_[taken_++].packet; }

private:
  std::vector<Entry> entries_;
  ptrdiff_t taken_ = 0;
};

} // namespace heddle::timing
