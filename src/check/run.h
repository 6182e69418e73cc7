#pragma once

#include "check/footprint.h"
#include "check/host_guard.h"
#include "check/regions.h"
#include "check/shared_memory.h"
#include "check/timeline.h"
#include "check/turns.h"

namespace heddle::check {

struct BlockView;

/// Where a thread launched a child grid, and so what of its own grid comes before that one.
struct LaunchPoint {
  std::shared_ptr<const Launch> parent;
  uint64_t block = 0;
  uint32_t warp = 0;
  Release::Reach reach;
  bool hasHeard = false; ///< From flags or other blocks, which may have told it of anything.

  bool follows(Cell access, uint64_t accessBlock) const;
};

/// One launch of a kernel.
struct Launch {
  /// The region that a site last touched.
  struct Haunt {
    Region* region = nullptr;
    bool hasTransfers = false; ///< Some that the launch does not follow.
  };

  const ProbedKernel& kernel;
  const device::Task* task; ///< Valid while it runs.
  Dim3 grid, block;
  std::unique_ptr<const SharedLayout> sharedLayout;
  Moment moment;
  Clock clock;
  bool mayWait = false;
  uint32_t clusterBlocks = 0; ///< 0 unless its blocks work together in clusters.
  uint64_t gridBarrier = 0;   ///< The address of that of a cooperative launch.

  Time birth = 0;
  Time settled = 0; ///< All accesses before this come before its own, or the last grid barrier.
  bool isRunning = true;
  bool hasFenced = false;
  /// It may have learnt through memory what the host or another stream has done.
  bool hasHeard = false;
  /// A finding has said why it is about to fault.
  bool hasBadAddress = false, hasBadFree = false;
  ir::Location faultLocation;

  // The rest is dropped when it ends.
  LaunchPoint origin;              ///< Of a child grid that may run beside its parent.
  std::vector<Haunt> haunts;       ///< By site.
  std::vector<Span> constantsRead; ///< A cache, by address.
  uint64_t regionsVersion = 0;
  std::shared_ptr<Cluster> lastCluster;
  uint64_t gridArrivals = 0, lastSerial = 0;
  /// For each channel, those that its writers had heard from.
  std::vector<Channels> carried = std::vector<Channels>(64);
  std::unordered_map<uint64_t, std::shared_ptr<Releases>> releases; ///< By block.
  bool hasLostReleases = false;

  bool takesTurns() const { return mayWait || clusterBlocks != 0; }
  void publish(uint64_t blockNumber, const std::shared_ptr<Releases>& own);
  void finish();

  Event eventOf(std::string action, const Site& site, uint64_t blockNumber, uint32_t thread) const;
  /// Of one of its own accesses.
  Event eventOf(Cell access, uint64_t blockNumber, bool isWrite) const;
  const Site& siteOf(Cell access) const { return kernel.sites[access.site()]; }
};

/// Such as "read of 4 bytes".
std::string actionOf(const Site& site, bool isWrite);

/// Reads of shared memory that matter only if a write comes before the next barrier.
struct DeferredReads {
  struct Read {
    Footprint footprint;
    Cell cell;
  };

  /// If they are that block's.
  void drop(const BlockView* block) {
    if (owner != block) return;
    reads.clear();
    zones = 0;
  }

  BlockView* owner = nullptr; ///< It exists while there are reads.
  std::vector<Read> reads;
  uint64_t zones = 0; ///< The parts of its memory that they touch.
};

/// All that the checker knows of the program's run.
struct Run {
  explicit Run(const std::string& journal) : reporter(journal) {}

  /// Gives the launch its place in time, and keeps it for a while.
  void add(const std::shared_ptr<Launch>& launch);
  /// Whether a launch that `launch` does not follow may have left accesses.
  bool hasRivals(const Launch& launch) const {
    return launch.settled < launch.birth || launches_.back().get() != &launch;
  }

  /// Guards the next four, and the regions' shadows. Nothing that takes a lock of the
  /// device's runs under it.
  std::mutex mutex;
  Regions regions;
  StreamOrder streams;
  Turns turns;
  HostGuard guard{*this};

  Reporter reporter;
  Timeline timeline;
  // Only the thread that runs kernels uses these.
  CellPool sharedCells;
  DeferredReads deferred;

private:
  std::deque<std::shared_ptr<Launch>> launches_;
};

} // namespace heddle::check
