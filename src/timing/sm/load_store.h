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
  uint32_t sent = 0;           ///< Of its transactions.
  uint32_t unanswered = 0;     ///< Of those, and one more while it is in the queue.
  Cycle latency = 0, done = 0; ///< What the SM's pipeline adds to each answer; the latest so far.
  uint16_t asyncSlot = slot::none;
  uint32_t traceIndex = untraced;
  Request* next = nullptr;

  bool isWrite() const {
    return access->use == Access::Use::Store || access->use == Access::Use::Reduce;
  }
};

/// An SM's way to memory: the queues of its load/store and texture units, shared memory's data
/// path, the L1 and texture caches, and its transactions under way.
class LoadStoreUnit {
public:
  class Client {
  public:
    /// It has read its registers, and leaves room in its queue.
    virtual void leftQueue(Request& request, Cycle cycle) = 0;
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

  const Gate& gate(const Decoded& instruction) const { return queues_[instruction.isTexture].gate; }
  /// The caller describes the request, and then enqueues it.
  Request& newRequest() { return requests_.take(); }
  /// Returns how many times the scheduler has to issue it again, on chips where it does.
  uint32_t enqueue(Request& request, Cycle now);

  Cycle wakeAt() const {
    return std::min(
        {queues_[0].wakeAt, queues_[1].wakeAt, inbox_.empty() ? never : inbox_.front().due});
  }
  void run(Cycle now);

private:
  struct Queue {
    Fifo<Request> requests;
    uint32_t length = 0;
    Gate gate;
    Port path;
    Cycle wakeAt = never;
  };

  void serve(Queue& queue, Cycle now);
  bool pass(Queue& queue, Request& request, Cycle now);
  Cycle usePath(Queue& queue, Request& request, Cycle now, uint32_t clocks);
  void passShared(Queue& queue, Request& request, Cycle now);
  void read(Request& request, const Transaction& transaction, Cycle now);
  void write(Request& request, const Transaction& transaction, Cycle now);
  CacheLine* claimLine(Cache& cache, Request& request, uint64_t line, Cycle now);
  Packet& newPacket(Request& request, const Transaction& transaction, Packet::Kind kind);
  void send(Packet& packet, Cycle now);
  void receive(Packet& packet);
  void answer(Request& request, Cycle cycle);

  const arch::Chip& chip_;
  const arch::Microarchitecture& micro_;
  const record::Ideals ideals_;
  const uint32_t sm_;
  MemorySystem& memory_;
  Fifo<Packet>& inbox_;
  Ladder& tlbs_;
  Client& client_;

  Pool<Request> requests_;
  std::array<Queue, 2> queues_; ///< The texture unit's is the second.
  Cache l1_, textureCache_;
  uint32_t reads_ = 0, writes_ = 0;
  std::array<uint64_t, 31> atomicLines_{}; ///< Where each atomic instruction last went.
};

} // namespace heddle::timing
