#pragma once

#include "timing/memory/packet.h"
#include "timing/memory/tags.h"

#include <utility>

namespace heddle::timing {

/// A line of the L1, texture or L2 cache. Its sectors come and go one by one.
struct CacheLine {
  Packet* waiters;
  Sectors valid, pending, dirty;
  Sectors written; ///< In whole or in part.

  bool isPinned() const { return pending != 0; }

  /// Keeps `packet` until its `missing` sectors are here. Returns those that must now be asked for,
  /// in pieces of `fetchBytes`.
  Sectors await(Packet& packet, uint32_t fetchBytes) {
    const Sectors wanted = widen(packet.missing & ~pending, fetchBytes) & ~(valid | pending);
    pending |= wanted;
    packet.next = std::exchange(waiters, &packet);
    return wanted;
  }

  /// Calls `wake` with each waiter for which these sectors were the last, oldest first.
  template <class Wake>
  void fill(Sectors sectors, Wake wake) {
    valid |= sectors;
    pending &= ~sectors;
    Packet* served = nullptr;
    for (Packet** link = &waiters; *link != nullptr;) {
      Packet& waiter = **link;
      waiter.missing &= ~sectors;
      if (waiter.missing != 0)
        link = &waiter.next;
      else
        *link = std::exchange(waiter.next, std::exchange(served, &waiter));
    }
    while (served) wake(*std::exchange(served, served->next));
  }
};

using Cache = Tags<CacheLine>;

} // namespace heddle::timing
