#pragma once

#include "timing/memory/ladder.h"
#include "timing/memory/memory_system.h"
#include "timing/sm/gate.h"
#include "timing/sm/warp.h"

namespace heddle::timing {

/// One execution of an access, from its issue until memory has answered.
struct Request {
  static constexpr uint32_t untraced = ~0U;

  Warp* warp = nullptr;
  Grid* grid = nullptr;
  const Decoded* instruction = nullptr;
  const Access* access = nullptr;
  Footprint footprint;
  std::vector<Transaction> transactions;
  uint32_t sent = 0;       ///< Of its transactions.
  uint32_t unanswered = 0; ///< Of those, and one more while it is in the queue.
  uint32_t entrance = 0, fills = 0;
  Cycle leftAt = 0;  ///< When it is through its scheduler's unit.
  Cycle foundAt = 0; ///< When the last of its transactions so far had its data,
  Cycle latency = 0; ///< and what the SM's pipeline adds to that.
  Cycle done = 0;
  uint16_t asyncSlot = slot::none;
  uint32_t traceIndex = untraced;
  Request* next = nullptr;

  bool isShared() const { return transactions.empty(); }
  bool isWrite() const {
    return access->use == Access::Use::Store || access->use == Access::Use::Reduce;
  }
};

/// An SM's way to memory: the queues of its load/store, texture and bulk-copy units, the data
/// path, the L1 and texture caches, and its transactions under way.
class LoadStoreUnit {
public:
  class Client {
  public:
    /// It has read its registers, and leaves room in its scheduler's queue.
    virtual void hasRead(Request& request, Cycle cycle) = 0;
    /// It has been through shared memory, or has sent all its transactions.
    virtual void passed(Request& request, Cycle cycle) = 0;
    /// Its results will be in their registers at `request.done`.
    virtual void answered(Request& request) = 0;

  protected:
    ~Client() = default;
  };

  LoadStoreUnit(const arch::Board& board, record::Ideals ideals, uint32_t sm, MemorySystem& memory,
                Ladder& tlbs, Client& client);

  /// Empties the caches, and gives the L1 what shared memory leaves. Nothing may be under way.
  void reset(uint32_t carveoutBytes);
  bool isIdle() const { return reads_ == 0 && writes_ == 0; }

  /// Says in whose ledgers it counts from now on.
  void runOn(uint32_t thread) { thread_ = thread; }

  const Gate& gate(const Decoded& instruction, uint32_t scheduler) const {
    return entrances_[entranceOf(instruction, scheduler)].gate;
  }
  /// The caller describes the request, and then enqueues it.
  Request& newRequest() { return requests_.take(); }
  /// Returns how many times the scheduler has to issue it again, on chips where it does.
  uint32_t enqueue(Request& request, Cycle now);
  /// For the tensor cores' reads of shared memory. Returns when they end.
  Cycle stream(Grid& grid, Cycle now, uint32_t passes);

  Cycle wakeAt() const { return std::min(wakeAt_, inbox_.nextDue()); }
  void run(Cycle now);
  /// What it has sent now passes to the memory system.
  void endQuantum() { waitingWrites_ = {}; }
  /// Has the host fetch, all at once, what the answers that are due before `until` will touch.
  void prefetchAnswers(Cycle until) const;

private:
  struct Unit {
    Fifo<Request> requests;
    Request* unread = nullptr; ///< The first that has yet to read its registers.
    uint32_t length = 0;
    Port path;
    Cycle wakeAt = never;
  };
  /// Where accesses wait until they can read their registers.
  struct Entrance {
    Gate gate;
    uint32_t length = 0;
  };

  uint32_t entranceOf(const Decoded& instruction, uint32_t scheduler) const {
    const auto queue = static_cast<uint32_t>(instruction.queue);
    return queue == 0 && hasOwnEntrances_ ? queueCount + scheduler : queue;
  }
  Ledger& ledgerOf(Grid& grid) const { return grid.ledgers[thread_]; }
  void count(const Request& request, record::Count which, uint64_t amount) const {
    ledgerOf(*request.grid).count(*request.instruction, request.footprint.kind, which, amount);
  }

  // The queues and the data path: load_store.cpp.
  void countRequest(const Request& request);
  void serve(Unit& unit, Cycle now);
  bool pass(Unit& unit, Request& request, Cycle now);
  void passShared(Request& request, Cycle now);
  Cycle moveData(Grid& grid, Cycle now, uint32_t passes);
  void answer(Request& request, Cycle cycle);

  // The caches, and packets to and from memory: first_level.cpp.
  void read(Request& request, const Transaction& transaction, Cycle now);
  void write(Request& request, const Transaction& transaction, Cycle now);
  CacheLine* claimLine(Cache& cache, Request& request, uint64_t line, Cycle now);
  Packet& newPacket(Request& request, const Transaction& transaction, Packet::Kind kind);
  void send(Packet& packet, Grid& grid, Cycle now);
  bool joinsWaitingWrite(const Transaction& transaction, Cycle now);
  bool repeatsLastWrite(const Transaction& transaction);
  void receive(Packet& packet);

  const arch::Chip& chip_;
  const arch::Microarchitecture& micro_;
  const record::Ideals ideals_;
  const uint32_t sm_;
  MemorySystem& memory_;
  Mailbox& inbox_;
  Ladder& tlbs_;
  Client& client_;

  Pool<Request> requests_;
  Pool<Packet> packets_;
  uint32_t thread_ = 0;
  const bool hasOwnEntrances_;
  std::vector<Entrance> entrances_; ///< One for each queue, and then one for each scheduler.
  std::array<Unit, queueCount> units_;
  Cycle wakeAt_ = never; ///< The soonest of theirs.
  Port data_;            ///< The stage in which the lines of global and local accesses move.
  Cycle sharedBusyUntil_ = 0;
  std::array<Packet*, 8> waitingWrites_{}; ///< The last that it has sent in this quantum.
  uint32_t nextWaitingWrite_ = 0;
  Transaction lastWrite_;
  uint32_t joinedWrites_ = 0;
  Cache l1_, textureCache_;
  uint32_t reads_ = 0, writes_ = 0;
  std::array<uint64_t, 31> atomicLines_{}; ///< Where each atomic instruction last went.
};

} // namespace heddle::timing
