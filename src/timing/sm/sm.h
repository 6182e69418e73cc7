#pragma once

#include "timing/sm/block.h"
#include "timing/sm/load_store.h"
#include "timing/sm/warp_scheduler.h"

#include <atomic>
#include <deque>

namespace heddle::timing {

/// The parts of a GPU that its SMs have in common.
struct Uncore {
  Uncore(const arch::Board& board, record::Ideals ideals);
  void settle(uint32_t sm);

  const arch::Board& board;
  const record::Ideals ideals;
  MemorySystem memory;
  Ladder constants, instructions, tlbs;
  std::atomic<bool> hasNewRoom = false; ///< In some SM.
};

/// A streaming multiprocessor. It does work only in cycles where something can happen, and gives a
/// warp's cycles their states afterwards, when the warp issues.
class alignas(hostLineBytes) Sm final : LoadStoreUnit::Client {
public:
  Sm(Uncore& uncore, uint32_t number);
  Sm(const Sm&) = delete;
  Sm& operator=(const Sm&) = delete;
  ~Sm() = default;

  bool hasRoomFor(const Grid& grid) const;
  /// Since when it has had all the room that it has.
  Cycle roomAt() const { return roomAt_; }
  /// Sets room aside for one of the grid's blocks, whose first warp is to start at `start`.
  Block& reserve(Grid& grid, Cycle start);
  /// For that block, once it has been started.
  void admit(Block& block, Cycle start);
  std::span<Block* const> blocks() const { return blocks_; }

  Cycle wakeAt() const { return std::min(wakeAt_, loadStore_.wakeAt()); }
  /// Runs the cycles before `until` while other SMs do, but stops where it would have to publish.
  /// Throws `Stop`.
  void runAlongside(Cycle until, uint32_t thread);
  /// Runs the rest of them on thread 0. Returns how often it has issued since the last call.
  uint64_t runAlone(Cycle until);

private:
  /// What the blocks of one grid hold.
  struct Tenant {
    Grid* grid = nullptr;
    uint32_t blocks = 0;
    Cycle since = 0;
  };

  /// The cycles that an instruction's reads of its registers cost.
  struct Reading {
    Cycle holdsPipe = 0, holdsScheduler = 0;
  };

  Ledger& ledgerOf(Grid& grid) const { return grid.ledgers[thread_]; }

  // Time goes by, and warps and blocks come and go: sm.cpp.
  void runOn(uint32_t thread);
  void run(Cycle until);
  void publishEarly(Cycle now);
  void list(Warp& warp);
  void noteWakeUp();
  Warp& findVacancy();
  void startWarp(Warp& warp, Cycle start);
  bool findRun(Warp& warp, bool mayPublish);
  void wakeBlocked(Block& block);
  static void wakeCluster(Cluster& cluster);
  void retire(Warp& warp);
  void release(Block& block);

  // Accesses, from their issue to their answer: accesses.cpp.
  void startAccess(Warp& warp, const Event& detail, Cycle start, Tick busy,
                   const record::Issue* traced);
  bool holdsBarriers(const Request& request) const;
  void hasRead(Request& request, Cycle cycle) override;
  void passed(Request& request, Cycle cycle) override;
  void answered(Request& request) override;
  void land(Block& block, uint32_t barrier, Cycle cycle);
  void deliver(Warp& warp, const Decoded& instruction, Cycle cycle, record::WarpState state);
  void recheck(Warp& warp);

  // An instruction's way to its unit: issue.cpp.
  bool fetch(Warp& warp);
  void readCaches(Warp& warp);
  bool checkOperands(Warp& warp);
  void plan(Warp& warp);
  Cycle opensAt(const Warp& warp) const;
  Cycle unitShutBefore(const Warp& warp) const;
  bool takeTurn(WarpScheduler& scheduler);
  bool catchUp(Warp& warp);
  void issue(Warp& warp);
  void takeIssueSlots(Warp& warp);
  Reading readRegisters(Warp& warp);
  void takeSlots(WarpScheduler& scheduler, uint32_t count);
  Cycle readConstants(Warp& warp, const Event& detail);
  Cycle takeEffect(Warp& warp, const Event* detail, Cycle start, Tick busy);

  // What is recorded of an issue: accounts.cpp.
  record::Issue* trace(const Warp& warp);
  void account(Warp& warp, Ledger& ledger, record::Issue* traced);
  static void countIssue(const Warp& warp, const Event* detail, Ledger& ledger);

  Uncore& uncore_;
  const arch::Chip& chip_;
  const arch::Pipeline& pipeline_;
  const uint32_t number_;
  Cycle now_ = 0, wakeAt_ = never, roomAt_ = 0;
  uint32_t thread_ = 0;
  bool isAlone_ = false, mustPublish_ = false;
  uint64_t issues_ = 0;

  std::vector<WarpScheduler> schedulers_;
  uint32_t firstScheduler_ = 0; ///< They take turns at the units that they share.
  std::deque<LaneGroups> units_;
  LoadStoreUnit loadStore_;
  std::vector<Warp> warps_;
  std::vector<Warp*> publishers_; ///< Those that have paused before a store in this quantum.
  Pool<Block> spareBlocks_;
  std::vector<Block*> blocks_;
  std::vector<Tenant> tenants_;
  uint64_t lastGrid_ = 0;
  uint32_t carveoutBytes_ = 0;
  uint64_t constantLine_ = ~0ULL; ///< The one that operands last used,
  Cycle constantLineAt_ = 0;      ///< and when it arrives.
};

inline Cycle Sm::unitShutBefore(const Warp& warp) const {
  const Decoded& instruction = *warp.next;
  const WarpScheduler& scheduler = *warp.scheduler;
  // Two pipes that each take every other instruction are never shut together.
  if (instruction.secondPipe == pipeOf(arch::Unit::Core) && instruction.pipe == Pipe::Light)
    return 0;
  const Cycle cycles = scheduler.groups(instruction.pipe).shutBefore(now_);
  if (!instruction.isQueued()) return cycles;
  return cycles + loadStore_.gate(instruction, scheduler.number).shutBefore(now_);
}

} // namespace heddle::timing
