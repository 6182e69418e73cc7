#pragma once

#include "timing/memory/packet.h"

#include <array>
#include <vector>

namespace heddle::timing {

/// Packets in order of when they are due, and then of arrival: a wheel with a list for each cycle.
class Calendar {
public:
  /// `due` is not before the `until` of the last call to `run`, or the cycle that it is at.
  void post(Packet& packet, Cycle due) {
    packet.due = due;
    file(packet, due);
  }
  /// The same for one whose `due` is set, without touching it.
  void file(Packet& packet, Cycle due) {
    // One that is due beyond the wheel's reach goes round again.
    const Cycle turn = std::clamp(due, now_, now_ + size - 1);
    lists_[turn % size].push_back(&packet);
    occupied_[turn % size / wordBits] |= 1ULL << turn % wordBits;
    next_ = std::min(next_, turn);
  }

  /// Nothing is due before this.
  Cycle next() const { return next_; }

  /// Calls `serve(packet, now)` for all that is due before `until`. It may post more.
  /// `foresee(packet)` hears of most of them a little earlier, to prefetch what they need.
  template <class Serve, class Foresee>
  void run(Cycle until, Serve serve, Foresee foresee) {
    while (next_ < until) {
      now_ = next_;
      std::vector<Packet*>& list = lists_[now_ % size];
      const std::vector<Packet*>& soon = lists_[(now_ + 1) % size];
      const std::vector<Packet*>& later = lists_[(now_ + 2) % size];
      for (size_t at = 0; at < list.size(); ++at) {
        if (at < later.size()) prefetch(later[at]);
        if (at < soon.size()) foresee(*soon[at]);
        Packet& packet = *list[at];
        packet.due > now_ ? file(packet, packet.due) : serve(packet, now_);
      }
      for (size_t at = list.size(); at < later.size(); ++at) prefetch(later[at]);
      for (size_t at = list.size(); at < soon.size(); ++at) foresee(*soon[at]);
      list.clear();
      occupied_[now_ % size / wordBits] &= ~(1ULL << now_ % wordBits);
      next_ = firstOccupied();
    }
    now_ = until;
  }

private:
  static constexpr Cycle size = 4096, wordBits = 64;

  Cycle firstOccupied() const {
    for (Cycle at = now_; at < now_ + size; at += wordBits - at % wordBits)
      if (const uint64_t word = occupied_[at % size / wordBits] >> at % wordBits)
        return at + std::countr_zero(word);
    return never;
  }

  std::array<std::vector<Packet*>, size> lists_;
  std::array<uint64_t, size / wordBits> occupied_{};
  Cycle now_ = 0, next_ = never;
};

} // namespace heddle::timing
