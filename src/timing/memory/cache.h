#pragma once

#include "timing/memory/packet.h"
#include "timing/memory/tags.h"

#include <array>
#include <utility>

namespace heddle::timing {

/// A line of the L1, texture or L2 cache. Its sectors come and go one by one.
struct CacheLine {
  Packet* waiters;
  Sectors valid, pending, dirty;
  Sectors written;                              ///< In whole or in part.
  std::array<uint8_t, sectorsPerLine> gathered; ///< The bytes written to each that is not valid.

  /// Keeps a write without reading the rest of its sectors. It takes writes not to overlap.
  void gather(const Transaction& write) {
    valid |= write.sectors & ~write.partial;
    const Sectors open = write.partial & ~valid;
    if (open == 0) return;
    const unsigned whole = countOf(write.sectors & ~write.partial);
    const unsigned share = (write.bytes - whole * sectorBytes) / countOf(write.partial);
    for (unsigned sector = 0; sector < sectorsPerLine; ++sector)
      if ((open >> sector & 1) && (gathered[sector] += share) >= sectorBytes) valid |= 1 << sector;
  }

  bool isPinned() const { return pending != 0; }

  /// Returns the sectors that must now be asked for to get `missing`, in pieces of `fetchBytes`.
  Sectors request(Sectors missing, uint32_t fetchBytes) {
    const Sectors wanted = widen(missing & ~pending, fetchBytes) & ~(valid | pending);
    pending |= wanted;
    return wanted;
  }
  /// Likewise, and keeps `packet` until its `missing` sectors are here.
  Sectors await(Packet& packet, uint32_t fetchBytes) {
    packet.next = std::exchange(waiters, &packet);
    return request(packet.missing, fetchBytes);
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
