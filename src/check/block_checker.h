#pragma once

#include "check/access_checker.h"
#include "jit/listener.h"

namespace heddle::check {

/// Follows the blocks that one executor runs. It checks their synchronisation itself.
class BlockChecker final : public jit::Listener {
public:
  BlockChecker(Run& run, std::shared_ptr<Launch> launch, const jit::Launch& view);

  void blockStarted(uint64_t block, std::span<const std::byte> shared) override;
  void probe(uint32_t warp, const jit::NativeCall& call) override;
  void warpArrived(uint32_t warp, uint32_t barrier) override;
  void barrierOpened(uint32_t barrier) override;

private:
  struct Arrival {
    const Site* site = nullptr;
    uint32_t thread = 0;
  };
  /// The first thread of a block to reach a site that lies past all barriers.
  struct Visit {
    uint32_t block = 0, thread = 0;
    uint64_t barriersOpened = 0;
  };

  void checkCollective(uint32_t warp, const Site& site, const jit::NativeCall& call);
  void checkArrival(uint32_t warp, const Site& site, const jit::NativeCall& call);
  void checkNoneSkipped(uint32_t thread, const Site& site, Visit& first);
  Event eventOf(std::string action, const Site& site, uint32_t thread) const {
    return launch_->eventOf(std::move(action), site, block_, thread);
  }

  Run& run_;
  const std::shared_ptr<Launch> launch_;
  BlockOrder order_;
  AccessChecker accesses_;

  uint32_t block_ = 0;
  std::vector<Arrival> waiting_; ///< By warp, until all its lanes are at a barrier.
  std::array<Arrival, BlockOrder::barrierCount> forAll_; ///< Null where a barrier counts threads.
  Arrival lastOpened_;
  uint64_t barriersOpened_ = 0; ///< Of those for all threads.
  std::vector<Visit> visits_;   ///< By site.
};

} // namespace heddle::check
