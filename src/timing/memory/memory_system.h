#pragma once

#include "timing/memory/address_map.h"
#include "timing/memory/cache.h"
#include "timing/memory/calendar.h"
#include "timing/memory/dram.h"

namespace heddle::timing {

/// All that lies beyond the SMs: the interconnect, the L2 slices, DRAM and the bus to the host.
///
/// Its queues have no bounds of their own. Each SM may have only so many packets under way, and
/// gets no answer to a write until the room for it has been made.
class MemorySystem {
public:
  explicit MemorySystem(const arch::Board& board);

  Pool<Packet>& packets() { return packets_; }
  /// Takes a packet from its SM. It comes back, always, in that SM's `inbox`. It leaves `delay`
  /// later, without holding up the packets behind it.
  void send(Packet& packet, Cycle now, Cycle delay);
  /// In order of `Packet::due`.
  Fifo<Packet>& inbox(uint32_t sm) { return sms_[sm].inbox; }
  /// An answer is in its inbox at least this long before it is due, so SMs may run that far ahead.
  Cycle lookahead() const { return linkLatency_; }

  Cycle nextEvent() const { return calendar_.next(); }
  /// For before SMs send anything, when nothing has been due for a while.
  void skipTo(Cycle now) { run(now); }
  void run(Cycle until);
  /// Drops what the L2 cache holds. No SM may be waiting.
  void flush();
  std::vector<uint64_t> channelBytes() const;

private:
  struct Link {
    Port out, in;
  };
  struct SmLink : Link {
    Fifo<Packet> inbox;
    uint32_t cluster = 0, partition = 0;
  };
  struct Slice {
    Cache cache;
    Port data, atomics;
    Link far; ///< To the other partitions.
  };
  struct Channel {
    DramChannel dram;
    Packet turn; ///< In the calendar while it has work.
    bool hasTurn = false;
  };

  void post(Packet& packet, Packet::Stage stage, Cycle due);
  Packet& spawn(const Packet& cause, Packet::Kind kind, Sectors sectors);

  void leave(Packet& packet, Cycle now);
  void visitHost(Packet& packet, Cycle now);
  void lookUp(Packet& packet, Cycle now);
  void passWriteHome(Packet& packet, Cycle now);
  bool makeRoom(const Cache::Place& place, Packet& packet, Cycle now);
  void fetch(Packet& fill, Cycle now);
  void toDram(Packet& packet, Cycle now);
  void takeTurn(Channel& channel, Cycle now);
  void reply(Packet& packet, Cycle now);
  void answer(Packet& packet, Cycle now);
  void deliver(Packet& packet, Cycle now);

  uint32_t keyOf(const Packet& packet) const;
  uint32_t requestBytes(const Packet& packet) const;

  const arch::SecondLevel& l2_;
  const AddressMap map_;
  const bool cachesOnlyTextures_, fillsPartialWrites_;
  const uint32_t headerBytes_;
  Cycle linkLatency_, l2Latency_, farLatency_, hostLatency_;
  Tick smLine_, clusterLine_, sliceSector_, sliceWriteSector_, farSector_, atomic_, hostLine_;

  Pool<Packet> packets_;
  Calendar calendar_;
  std::vector<SmLink> sms_;
  std::vector<Link> clusters_;
  std::vector<Slice> slices_;
  std::vector<Channel> channels_;
  uint32_t slicesPerPartition_;
  Link host_;
};

} // namespace heddle::timing
