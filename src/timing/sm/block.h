#pragma once

#include "jit/executor.h"
#include "jit/listener.h"
#include "timing/sm/warp.h"

namespace heddle::timing {

/// A resident block. It runs its warps' code a short way ahead of the model, and keeps what they
/// report. The barriers are the executor's own, which warps reach at their simulated times.
class Block final : public jit::Listener {
public:
  void start(Grid& grid, const arch::Board& board, uint32_t sm, uint64_t index);

  /// Gives the warp its next run, and returns whether it has one. Throws `Stop`.
  bool findRun(Warp& warp, Cycle now);
  /// Whether a barrier has opened since the last call.
  bool takeOpening() { return std::exchange(hasOpened_, false); }
  /// Whether a barrier has opened, or none of its warps can run.
  bool needsAttention() const { return hasOpened_ || blockedWarps == liveWarps; }
  /// Says where each of its warps is, a line for each.
  std::string describeWarps() const;
  Stop describeDeadlock(std::string what) const;
  /// Whether each of its warps is at a barrier, or has long polled the same device memory.
  bool onlyPolls() const;

  Grid* grid = nullptr;
  uint64_t index = 0;
  std::vector<Warp*> warps;
  uint32_t liveWarps = 0, blockedWarps = 0;

private:
  void probe(uint32_t warp, const jit::NativeCall& call) override;
  bool loopsHoldWarp() const override { return !board_->chip.isa.independentThreads; }
  void barrierOpened(uint32_t /*barrier*/) override { hasOpened_ = true; }

  jit::Executor executor_;
  uint64_t boundGrid_ = 0;
  const arch::Board* board_ = nullptr;
  uint32_t sm_ = 0;
  Cycle now_ = 0;
  bool hasOpened_ = false;
};

} // namespace heddle::timing
