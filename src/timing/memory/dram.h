#pragma once

#include "arch/microarchitecture.h"
#include "timing/memory/packet.h"
#include "timing/pool.h"

namespace heddle::timing {

/// One DRAM channel and its controller, which sees the oldest few requests and serves the one that
/// can use the data bus soonest. So it prefers open rows, and keeps to reads or to writes.
class DramChannel {
public:
  DramChannel(const arch::Board& board, uint32_t number);

  /// Counts the packet's traffic, since a write-back may outlive its launch.
  void add(Packet& packet, Cycle now);
  bool isIdle() const { return window_.empty(); }

  struct Service {
    Packet& packet;
    Cycle done;     ///< When a read's data is back, or a write's has gone.
    Cycle nextTurn; ///< When to call `serve` again.
  };
  Service serve(Cycle now);

  /// All that has been asked of it.
  uint64_t bytes() const { return bytes_; }

private:
  static constexpr uint64_t none = ~0ULL;

  struct Bank {
    uint64_t row = none, checkBlock = none;
    Tick activatedAt = 0, idleAt = 0;
  };
  struct Entry {
    Packet* packet;
    Tick arrival;
    uint64_t row;
    uint32_t bank;
    bool isWrite;
  };

  void admit(Packet& packet, Tick now);
  Tick activation(const Entry& entry) const;
  Tick earliestStart(const Entry& entry, Tick now) const;
  Tick afterRefresh(Tick start);
  uint32_t dataBytes(const Packet& packet) const;
  uint32_t checkBytes(const Packet& packet, Bank& bank) const;

  const arch::Dram& dram_;
  const uint32_t eccSpan_;
  Tick sector_, latency_, activate_, precharge_, rowCycle_, activateGap_, turnaround_;
  Tick refresh_, refreshInterval_, refreshPhase_;

  std::vector<Bank> banks_;
  std::vector<Entry> window_;
  Fifo<Packet> backlog_;
  Tick busFreeAt_ = 0, lastActivation_ = 0, nextRefresh_ = 0;
  bool isWriting_ = false;
  uint64_t bytes_ = 0;
};

} // namespace heddle::timing
