#pragma once

#include "profile/progress.h"
#include "profile/work.h"
#include "timing/gpu.h"

namespace heddle::profile {

/// The model of each device that a program uses, and the launches that run on it.
class Gpus {
public:
  struct Ending {
    Work* work;
    bool isWhole; ///< Otherwise a fault has ended it now, and has been reported.
  };

  Gpus(const arch::Board& board, size_t count, const record::Options& options, uint32_t threads)
      : board_(board), options_(options), threads_(threads), devices_(count) {}

  /// For a launch whose `grid` is ready.
  void start(Work& work, timing::Cycle now);
  /// For a transfer that has ended.
  void noteTransfer(const Work& work);

  timing::Cycle nextEvent() const;
  /// How far `run` may go from `now`.
  timing::Cycle reach(timing::Cycle now) const;
  std::vector<Ending> run(timing::Cycle now, timing::Cycle until);
  /// Shows progress. If nothing outside them can help, it also ends the launches of a device whose
  /// warps have long waited for something that will never happen.
  std::vector<Ending> watch(timing::Cycle now, bool isOnItsOwn);
  /// For before anything else is printed.
  void clearProgress() { progress_.clear(); }

private:
  struct Device {
    std::unique_ptr<timing::Gpu> gpu; ///< Made when it is first used, and again after a fault.
    std::vector<Work*> running;
  };

  timing::Gpu& gpuOf(uint32_t device);
  void abandon(Device& device, const timing::Stop& stop, std::vector<Ending>& endings);

  const arch::Board& board_;
  const record::Options& options_;
  const uint32_t threads_;
  std::vector<Device> devices_;
  Progress progress_;
  std::optional<std::chrono::steady_clock::time_point> stuckSince_;
};

} // namespace heddle::profile
