#pragma once

#include "timing/sm/block.h"
#include "timing/sm/load_store.h"
#include "timing/sm/warp_scheduler.h"

#include <deque>

namespace heddle::timing {

/// The parts of a GPU that its SMs have in common.
struct Uncore {
  Uncore(const arch::Board& board, record::Ideals ideals);

  const arch::Board& board;
  const record::Ideals ideals;
  MemorySystem memory;
  Ladder constants, instructions, tlbs;
  Pool<Block> blocks;
  bool hasNewRoom = false; ///< A block has left some SM.
};

/// A streaming multiprocessor. It does work only in cycles where something can happen, and gives a
/// warp's cycles their states afterwards, when the warp issues.
class Sm final : LoadStoreUnit::Client {
public:
  Sm(Uncore& uncore, uint32_t number);
  Sm(const Sm&) = delete;
  Sm& operator=(const Sm&) = delete;
  ~Sm() = default;

  bool hasRoomFor(const Grid& grid) const;
  /// Takes the grid's next block, whose first warp starts at `start`.
  void admit(Grid& grid, Cycle start);
  std::span<Block* const> blocks() const { return blocks_; }

  Cycle wakeAt() const { return std::min(wakeAt_, loadStore_.wakeAt()); }
  /// Runs the cycles before `until`. Throws `Stop`.
  void run(Cycle until);

private:
  /// What the blocks of one grid hold.
  struct Tenant {
    Grid* grid = nullptr;
    uint32_t blocks = 0;
    Cycle since = 0;
  };

  // Warps and blocks come and go: sm.cpp.
  void startWarp(Warp& warp, Cycle start);
  void block(Warp& warp);
  void wakeBlocked(Block& block);
  void drain(Warp& warp);
  void retire(Warp& warp);
  void release(Block& block);
  void leftQueue(Request& request, Cycle cycle) override;
  void answered(Request& request) override;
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
  record::Issue* trace(const Warp& warp);
  void account(Warp& warp, record::Issue* traced);
  Cycle readConstants(Warp& warp, const Event& detail, Tick& busy);
  void startAccess(Warp& warp, const Event& detail, const record::Issue* traced);
  void takeSlots(WarpScheduler& scheduler, uint32_t count);

  Uncore& uncore_;
  const arch::Chip& chip_;
  const arch::Pipeline& pipeline_;
  const uint32_t number_;
  Cycle now_ = 0, wakeAt_ = never;

  std::vector<WarpScheduler> schedulers_;
  uint32_t firstScheduler_ = 0; ///< They take turns at the units that they share.
  std::deque<LaneGroups> units_;
  LoadStoreUnit loadStore_;
  std::vector<Warp> warps_;
  std::vector<Block*> blocks_;
  std::vector<Tenant> tenants_;
  uint64_t lastGrid_ = 0;
  uint32_t carveoutBytes_ = 0;
  uint64_t constantLine_ = ~0ULL; ///< The one that operands last used,
  Cycle constantLineAt_ = 0;      ///< and when it arrives.
};

} // namespace heddle::timing
