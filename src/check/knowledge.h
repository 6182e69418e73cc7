#pragma once

#include "check/cell.h"
#include "ir/cluster.h"
#include "support/dim3.h"

#include <array>
#include <vector>

// What threads learn of each other's accesses when they synchronise. Wherever room runs out, more
// is taken to be known, which can only hide a race.
namespace heddle::check {

/// Flags, locks and counters fall into 61 classes by their addresses. This is a set of those.
using Channels = uint64_t;

constexpr Channels channelOf(uint64_t address) {
  constexpr uint64_t prime = 61;
  return Channels{1} << address / wordBytes % prime;
}

/// A strong write, with the accesses that a thread may count on once it has read it.
struct Release {
  /// What an earlier access needs for that.
  enum Need : uint8_t {
    Nothing, ///< It is a read or is strong, and so was over when the write was made.
    BlockFence,
    GridFence,
  };
  /// The accesses before these times: of the whole block, and of `warps`.
  struct Reach {
    Time block = 0, warps = 0;
  };

  Channels channels = 0;
  uint64_t serial = 0; ///< Releases and acquisitions are numbered through a launch.
  uint32_t warps = 0;
  std::array<Reach, 3> reaches; ///< By need.

  bool covers(Cell access, Need need) const {
    return access.isBefore(reaches[need].block) ||
           ((warps >> access.thread() / warpSize & 1) != 0 && access.isBefore(reaches[need].warps));
  }
};

/// Those of one block. The oldest are merged.
class Releases {
public:
  void add(const Release& release);
  const std::vector<Release>& all() const { return releases_; }

private:
  std::vector<Release> releases_;
};

/// The last strong reads of a warp, and of those that it has heard from.
class Acquisitions {
public:
  void add(Channels channels, uint64_t serial);
  void join(const Acquisitions& other);
  bool follow(const Release& release) const;
  Channels channels() const;

private:
  struct Entry {
    Channels channels = 0;
    uint64_t serial = 0;
  };
  std::array<Entry, 4> entries_;
};

/// A vector clock: accesses before its times come before what its holder does next.
struct Knowledge {
  static constexpr unsigned maxWarps = 32;

  std::array<Time, maxWarps> warps{};
  std::array<Time, maxWarps> copies{}; ///< The asynchronous ones of each warp, which have landed.
  std::array<Time, ir::maxClusterBlocks> blocks{}; ///< By rank in the cluster.
  Acquisitions acquisitions;

  void join(const Knowledge& other);
  /// Only what means the same in another block of the cluster.
  void joinAcrossBlocks(const Knowledge& other);
};

/// A barrier that threads arrive at first and wait for later.
struct SplitBarrier {
  Knowledge arrived;
  Knowledge opened; ///< As of the end of its last phase.
  bool phase = false;
};

} // namespace heddle::check
