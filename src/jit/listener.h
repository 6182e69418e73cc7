#pragma once

#include "jit/runtime/native.h"

namespace heddle::jit {

/// Follows one block as it runs, for the checker or the timing model.
///
/// A listener's own pass puts `Op::Probe` and `Op::Pause` into a kernel before it is compiled. Such
/// a kernel takes the warp form, so a lane mask here is one warp's.
class Listener {
public:
  virtual ~Listener() = default;

  /// That of the block that this thread is running, if it has one.
  static inline thread_local Listener* current = nullptr;

  /// Block number `block` of the grid is about to run, with this shared memory.
  virtual void blockStarted(uint64_t /*block*/, std::span<const std::byte> /*shared*/) {}
  /// Its last thread has exited, under `Executor::run` or `resume`.
  virtual void blockFinished() {}
  /// It stops with a fault at this place.
  virtual void faulted(const ir::Location& /*location*/) {}
  /// Some lanes of `warp` reach a probe. It may set the probe's results, or throw `Fault`.
  virtual void probe(uint32_t warp, const NativeCall& call) = 0;
  /// The lane in hand of a bulk copy or texture op is about to access these bytes.
  virtual void reached(const NativeCall& /*call*/, ir::Space /*space*/, uint64_t /*address*/,
                       uint64_t /*bytes*/, bool /*isWrite*/) {}
  /// Whether lanes that go round a waiting loop keep the rest of their warp from running, as a
  /// reconvergence stack does.
  virtual bool loopsHoldWarp() const { return false; }
  /// These lanes go on from a rendezvous together.
  virtual void lanesMet(uint32_t /*warp*/, uint32_t /*lanes*/) {}
  /// All that is left of `warp` has arrived at a barrier.
  virtual void warpArrived(uint32_t /*warp*/, uint32_t /*barrier*/) {}
  virtual void barrierOpened(uint32_t /*barrier*/) {}
  /// The last arrival or exit that the cluster's barrier waited for was in this block.
  virtual void clusterBarrierOpened() {}
};

} // namespace heddle::jit
