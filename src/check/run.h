#pragma once

#include "check/regions.h"
#include "check/value_flow.h"

namespace heddle::check {

/// A compiled kernel, with the flows that have been asked for.
struct CheckedKernel : ProbedKernel {
  using ProbedKernel::ProbedKernel;
  const ValueFlow& flowOf(uint32_t load);

private:
  std::map<uint32_t, ValueFlow> flows_;
};

/// One launch of a kernel.
struct Launch {
  /// When a block last did what lets other blocks see its earlier accesses.
  struct Publication {
    uint64_t fenced = 0, signalled = 0;
  };

  CheckedKernel& kernel;
  Dim3 grid, block;
  Moment moment;
  bool mayWait = false;
  uint64_t firstBlock = 0;
  /// The blocks with lower numbers belong to launches that come before this one.
  uint64_t firstUnsettledBlock = 0;

  uint64_t time = 1; ///< Goes up at each synchronisation in any block.
  std::unordered_map<uint32_t, Publication> publications;
  bool hasBadAddress = false;

  bool has(uint32_t blockNumber) const { return blockNumber - firstBlock < grid.volume(); }
  Event eventOf(std::string action, const Site& site, uint64_t blockNumber, uint32_t thread) const;
  /// Of one of its own accesses.
  Event eventOf(const Access& access, bool isWrite) const;
  const Site& siteOf(const Access& access) const { return kernel.sites[access.actor.site]; }
};

/// Such as "read of 4 bytes".
std::string actionOf(const Site& site, bool isWrite);

/// All that the checker knows of the program's run.
struct Run {
  explicit Run(const std::string& journal) : reporter(journal) {}

  /// Numbers the launch's blocks, and keeps it for a while.
  void add(const std::shared_ptr<Launch>& launch);
  /// The launch of a block, unless it is forgotten or comes before what `stream` is doing.
  const Launch* concurrentLaunch(uint32_t block, uint32_t stream) const;
  /// Block numbers that do not fit an `Access` would be mistaken for others.
  bool tracksRaces() const { return nextBlock_ <= UINT32_MAX; }

  std::mutex
      mutex; ///< Guards all of this. Nothing that takes a lock of the device's runs under it.
  Reporter reporter;
  Regions regions;
  StreamOrder streams;

private:
  std::deque<std::shared_ptr<Launch>> launches_;
  uint64_t nextBlock_ = 1;
};

} // namespace heddle::check
