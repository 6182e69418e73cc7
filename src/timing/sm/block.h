#pragma once

#include "jit/executor.h"
#include "jit/listener.h"
#include "timing/sm/warp.h"

namespace heddle::timing {

/// The copies on their way to an mbarrier. The running code has completed them at once, so it is
/// the result of a test that waits for them.
struct Landing {
  struct Test {
    Warp* warp;
    const Decoded* instruction;
  };

  uint32_t copies = 0;
  Cycle lastAt = 0;
  std::vector<Test> tests;
};

class Sm;

/// Blocks that run at the same time in one GPC.
struct Cluster {
  std::vector<Block*> blocks; ///< By rank. They stay until the last has ended.
  std::optional<jit::Cluster> joined;
  uint32_t liveBlocks = 0;
  bool hasOpened = false;
  Cycle arrivedAt = 0; ///< When all the arrivals so far have reached its barrier.
};

/// A resident block. It runs its warps' code a short way ahead of the model, and keeps what they
/// report. The barriers are the executor's own, which warps reach at their simulated times.
class Block final : public jit::Listener {
public:
  void prepare(Grid& grid, const arch::Board& board, uint32_t sm);
  void start(uint64_t index);
  /// Starts prepared blocks as the grid's cluster `index`.
  static void start(std::span<Block* const> blocks, uint64_t index);

  /// Gives the warp its next run, and returns whether it has one. Without `mayPublish`, a warp with
  /// held lanes only approaches theirs. Throws `Stop`.
  bool findRun(Warp& warp, Cycle now, const Ledger& ledger, bool mayPublish);
  /// Runs the warp's code to its next pause, and returns whether it could. Throws `Stop`.
  bool advance(Warp& warp, Cycle now, const Ledger& ledger);
  /// Whether a barrier has opened since the last call.
  bool takeOpening() { return std::exchange(hasOpened_, false); }
  bool hasOpening() const { return hasOpened_; }
  /// Whether a barrier has opened, or none of its warps can run.
  bool needsAttention() const { return hasOpened_ || blockedWarps == liveWarps; }
  /// Whether nothing is left, here or in its cluster, that could let its warps go on.
  bool isDeadlocked() const;
  /// Says where each of its warps is, a line for each.
  std::string describeWarps() const;
  Stop describeDeadlock(std::string what) const;
  /// Whether each of its warps is at a barrier, or has long polled the same device memory.
  bool onlyPolls() const;

  Grid* grid = nullptr;
  Sm* home = nullptr;
  uint64_t index = 0;
  std::shared_ptr<Cluster> cluster;
  uint32_t rank = 0;
  std::vector<Warp*> warps; ///< Null once they have left.
  Cycle barrierAt = 0;      ///< When its last arrival at a barrier takes effect.
  Cycle startsAt = 0, endsAt = 0;
  std::map<uint32_t, Landing> landings; ///< By the address of their mbarrier.
  uint32_t liveWarps = 0, blockedWarps = 0;

private:
  void probe(uint32_t warp, const jit::NativeCall& call) override;
  void noteRun(Warp& warp, Event event) const;
  void noteOperands(Warp& warp, Event event, const jit::NativeCall& call) const;
  bool loopsHoldWarp() const override { return !board_->chip.isa.independentThreads; }
  void barrierOpened(uint32_t /*barrier*/) override { hasOpened_ = true; }
  void clusterBarrierOpened() override;

  jit::Executor executor_;
  uint64_t boundGrid_ = 0;
  const arch::Board* board_ = nullptr;
  uint32_t sm_ = 0;
  Cycle now_ = 0;
  const Ledger* ledger_ = nullptr;
  bool hasOpened_ = false;
};

} // namespace heddle::timing
