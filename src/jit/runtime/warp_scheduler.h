#pragma once

#include "jit/executor.h"
#include "jit/runtime/call_stacks.h"
#include "jit/runtime/idle_watch.h"

namespace heddle::jit {

/// Runs a block of the warp form, a region at a time. Each lane has its own place in the code, as
/// from Volta on. Of a warp's lanes that can run, those deepest in calls and then earliest in the
/// code go first, which brings them together again as masked execution would.
class WarpScheduler {
public:
  explicit WarpScheduler(BlockState& state) : state_(state) {}

  void startBlock();
  /// One turn of the block.
  Executor::Status run();
  Executor::Progress advance(uint32_t warp);
  uint64_t idleTurns() const { return watch_.idleTurns(); }
  /// Records a fault for some lanes that idle, if it has any.
  bool reportIdling();

  bool isLockstep = false;

private:
  static constexpr unsigned barrierCount = 16;

  /// Lanes of one warp that are at the same place.
  struct Fiber {
    /// In order of priority. Only the first two can run.
    enum State : uint8_t {
      Released,
      Ready,
      Yielded,
      AtRendezvous,
      AtLoopExit,
      AtBarrier,
      BarrierCounted,
      AtCluster
    };
    State state = Ready;
    uint32_t lanes = 0, region = 0, depth = 0;
    uint32_t key = 0; ///< The members of a rendezvous, or the number of a barrier or loop.
    const Exit* exit = nullptr; ///< What it waits at.

    /// Takes the other's lanes if they are at the same place.
    bool absorb(const Fiber& other);
  };
  struct Warp {
    std::vector<Fiber> fibers;
    uint32_t alive = 0;
    uint32_t released = 0; ///< The lanes of the last rendezvous.
    Departure lastYield;
    uint32_t arrived = 0, arrivalPhase = 0; ///< At the cluster's barrier.
  };
  struct Barrier {
    uint32_t arrived = 0, expected = 0; ///< In threads; 0 expects every warp that is left.
    uint32_t count = 0;                 ///< Of true predicates.
  };

  Executor::Status runWarps();
  static void startTurn(Warp& warp, uint32_t inCluster);
  bool runWarp(uint32_t index);
  void step(uint32_t index, Fiber fiber);
  void depart(uint32_t index, Fiber fiber, const Departure& departure);
  static void add(Warp& warp, const Fiber& fiber);
  static void regroup(Warp& warp);
  uint32_t operand(uint32_t index, const Exit& exit, unsigned position, unsigned lane) const;
  bool releaseRendezvous(uint32_t index);
  void arriveAtBarrier(uint32_t index);
  void releaseBarrier(uint32_t number);
  /// The lanes that have arrived in the current phase of the cluster's barrier.
  uint32_t arrivedInCluster(const Warp& warp) const;
  void arriveInCluster(Warp& warp, uint32_t lanes);
  void leaveCluster(Warp& warp, uint32_t lanes);
  void releaseCluster();
  void reportDeadlock();

  BlockState& state_;
  std::vector<Warp> warps_;
  std::array<Barrier, barrierCount> barriers_;
  CallStacks stacks_;
  IdleWatch watch_;
  uint32_t liveWarps_ = 0;
  uint32_t impatience_ = 0;
  bool isPaused_ = false;
};

} // namespace heddle::jit
