#pragma once

#include "timing/memory/address_map.h"
#include "timing/memory/cache.h"
#include "timing/memory/calendar.h"
#include "timing/memory/dram.h"
#include "timing/memory/mailbox.h"

namespace heddle::timing {

/// All that lies beyond the SMs: the interconnect, the L2 slices, DRAM and the bus to the host.
///
/// Its queues have no bounds of their own. Each SM may have only so many packets under way, and
/// gets no answer to a write until the room for it has been made.
///
/// SMs may `send` and read their inboxes while it runs, since packets change sides in `exchange`.
class MemorySystem {
public:
  explicit MemorySystem(const arch::Board& board);

  /// Takes a packet from its SM. It comes back, always, in that SM's `inbox`. It leaves `delay`
  /// later, without holding up the packets behind it.
  void send(Packet& packet, Cycle now, Cycle delay);
  /// When all that the SM has sent will have left it.
  Cycle sentBy(uint32_t sm) const { return terminals_[sm].out.freeAt(); }
  /// In order of `Packet::due`.
  Mailbox& inbox(uint32_t sm) { return terminals_[sm].inbox; }
  /// A packet takes at least this long each way, so each side may run that far on its own.
  Cycle lookahead() const { return linkLatency_; }

  void exchange();
  Cycle nextEvent() const { return std::min(calendar_.next(), firstArrival_); }
  /// Nothing may be due before `now`.
  void run(Cycle now, Cycle until);
  /// Leaves as much of this memory in the L2 cache as writing it would.
  void preload(uint64_t address, uint64_t bytes);
  /// Drops what the L2 cache holds. No SM may be waiting.
  void flush();
  std::vector<uint64_t> channelBytes() const;

private:
  struct Link {
    Port out, in;
  };
  /// An SM's own end of its link.
  struct alignas(hostLineBytes) Terminal {
    Port out;
    Mailbox outbox, inbox;
    Cycle firstDue = never;  ///< In the outbox.
    uint32_t firstSlice = 0; ///< Of its partition.
  };
  struct SmLink {
    Port in;
    Mailbox answers;
    uint32_t cluster = 0;
  };
  /// One that a slice has yet to answer, which others of the same sectors can join.
  struct Read {
    uint64_t line = 0;
    Cycle servedAt = 0;
    Sectors sectors = 0;
    uint32_t readers = 0;
  };
  struct Slice {
    Cache cache;
    Port input, tags, data, atomics;
    Link far;                ///< To the other partitions.
    uint64_t atomicLine = 0; ///< Of the last atomic.
    std::array<Read, 32> reads;
  };
  /// What a request takes across the interconnect.
  struct Payload {
    bool hasHeader;
    uint32_t bytes;
  };
  struct Channel {
    DramChannel dram;
    Packet turn; ///< In the calendar while it has work.
    bool hasTurn = false;
  };

  void post(Packet& packet, Packet::Stage stage, Cycle due);
  Packet& spawn(const Packet& cause, Packet::Kind kind, Sectors sectors);

  void arrive(Packet& packet, Cycle now);
  void visitHost(Packet& packet, Cycle now);
  void lookUp(Packet& packet, Cycle now);
  Cycle enterRead(Slice& slice, const Packet& packet, Cycle now);
  Cycle enter(Slice& slice, const Packet& packet, Cycle now);
  Tick atomicTime(Slice& slice, const Packet& packet) const;
  void passWriteHome(Packet& packet, Cycle now);
  bool makeRoom(const Cache::Place& place, Packet& packet, Cycle now, bool mayWait);
  void fetch(Packet& packet, Cycle now);
  void toDram(Packet& packet, Cycle now);
  void takeTurn(Channel& channel, Cycle now);
  void reply(Packet& packet, Cycle now);
  void answer(Packet& packet, Cycle now);
  void deliver(Packet& packet, Cycle now);

  uint32_t keyOf(const Packet& packet) const;
  Payload payloadOf(const Packet& packet) const;
  uint32_t requestBytes(const Packet& packet) const;

  const arch::SecondLevel& l2_;
  const AddressMap map_;
  const bool cachesOnlyTextures_, fillsPartialWrites_;
  const arch::Interconnect& links_;
  Cycle linkLatency_, l2Latency_, farLatency_, hostLatency_;
  Tick smLine_, clusterLine_, sliceSector_, sliceWriteSector_, farSector_, atomic_, hostLine_;
  Tick smRequestLine_, inputLine_, tag_, integerAtomic_, floatAtomic_;

  Pool<Packet> packets_;
  Calendar calendar_;
  Mailbox arrivals_;
  Cycle firstArrival_ = never;
  std::vector<Terminal> terminals_;
  std::vector<SmLink> sms_;
  std::vector<Link> clusters_;
  std::vector<Slice> slices_;
  std::vector<Channel> channels_;
  uint32_t slicesPerPartition_;
  uint64_t l2Bytes_;
  Link host_;
};

} // namespace heddle::timing
