#pragma once

#include "check/access_checker.h"
#include "jit/listener.h"

namespace heddle::check {

/// Follows the blocks that one executor runs. It checks their synchronisation itself.
class BlockChecker final : public jit::Listener {
public:
  BlockChecker(Run& run, const std::shared_ptr<Launch>& launch, const jit::Launch& view);
  BlockChecker(const BlockChecker&) = delete;
  BlockChecker& operator=(const BlockChecker&) = delete;
  ~BlockChecker() override { view_.run.deferred.drop(&view_); }

  void blockStarted(uint64_t block, std::span<const std::byte> shared) override;
  void blockFinished() override;
  void faulted(const ir::Location& location) override { launch_->faultLocation = location; }
  void probe(uint32_t warp, const jit::NativeCall& call) override;
  void reached(const jit::NativeCall& call, ir::Space space, uint64_t address, uint64_t bytes,
               bool isWrite) override {
    accesses_.reach(call, space, address, bytes, isWrite);
  }
  void warpArrived(uint32_t warp, uint32_t barrier) override;
  void barrierOpened(uint32_t barrier) override;
  void clusterBarrierOpened() override;

  /// For a thread that is launching a child grid.
  LaunchPoint launchPoint(Dim3 thread) {
    return view_.order.launchPoint(numberOf(thread) / warpSize);
  }
  // See `device::Observer`.
  void tookHeap(Dim3 thread, uint64_t address, uint64_t bytes);
  void answered(uint64_t pointer, uint64_t bytes);

private:
  struct Arrival {
    const Site* site = nullptr;
    uint32_t thread = 0;
  };
  /// The first thread of a block to reach a site that lies past all barriers.
  struct Visit {
    uint64_t block = UINT64_MAX, barriersOpened = 0;
    uint32_t thread = 0;
  };

  uint32_t numberOf(Dim3 thread) const {
    return (thread.z * launch_->block.y + thread.y) * launch_->block.x + thread.x;
  }
  void checkArrival(uint32_t warp, const Site& site, const jit::NativeCall& call);
  void checkMeeting(const char* who, Arrival arrival, Arrival earlier);
  void checkNoneSkipped(uint32_t thread, const Site& site, Visit& first);
  void useMbarriers(uint32_t warp, const Site& site, const jit::NativeCall& call);
  void useMbarrier(uint32_t warp, const Site& site, uint64_t address);
  void freeHeap(uint32_t warp, const Site& site, const jit::NativeCall& call);
  void reportOverrun(uint32_t warp, const Site& site, const jit::NativeCall& call);

  const std::shared_ptr<Launch> launch_;
  BlockView view_;
  WarpCalls warpCalls_{view_};
  GarbageTracker garbage_{view_, warpCalls_};
  AccessChecker accesses_{view_, garbage_};

  std::vector<Arrival> waiting_; ///< By warp, until all its lanes are at a barrier.
  std::array<Arrival, BlockOrder::barrierCount> forAll_; ///< Null where a barrier counts threads.
  Arrival lastOpened_;
  uint64_t barriersOpened_ = 0; ///< Of those for all threads.
  std::vector<Visit> visits_;
  const Site* allocating_ = nullptr; ///< The last call that asked for some of the heap.
};

} // namespace heddle::check
