#pragma once

#include "check/knowledge.h"
#include "check/probed_kernel.h"
#include "check/shadow.h"

#include <map>
#include <memory>

namespace heddle::check {

/// Where the variables lie in the shared memory of a launch's blocks.
class SharedLayout {
public:
  SharedLayout(const ProbedKernel& kernel, uint32_t dynamicBytes);

  uint64_t bytes() const { return bytes_; }
  /// An offset shifted down by this is below 64.
  unsigned zoneShift() const { return std::bit_width(bytes_ / 64); }
  /// Those of the shadow, as a block starts.
  const std::vector<uint8_t>& states() const { return states_; }
  bool isInside(uint64_t offset) const;
  /// Such as "byte 8 of the shared variable tile of 64 bytes".
  std::string describe(uint64_t offset) const;

private:
  uint64_t bytes_;
  std::vector<SharedVariable> variables_;
  std::vector<uint8_t> states_;
};

/// That of the block in hand.
struct SharedMemory {
  struct Visit {
    Cell cell;
    uint64_t address = 0;
    bool isWrite = false;
  };

  SharedMemory(const SharedLayout& layout, CellPool& pool) : shadow(layout.bytes(), pool) {}

  void start(const SharedLayout& layout, std::span<const std::byte> bytes);
  /// The mbarrier at an offset, as it is now. Null if there is no such word.
  SplitBarrier* barrierAt(uint64_t offset);

  Shadow shadow;
  std::span<const std::byte> contents;
  std::map<uint64_t, SplitBarrier> barriers;
  /// The last access by each other block of the cluster, by rank.
  std::array<Visit, ir::maxClusterBlocks> visits;
  bool isGone = false; ///< Its block has ended.
};

/// Blocks that can reach each other's shared memory, and have a barrier in common.
struct Cluster {
  struct Member {
    uint64_t block;
    SharedMemory* memory;
    std::shared_ptr<Releases> releases;
  };

  std::optional<uint32_t> rankOf(uint64_t block) const;

  Time birth = 0;
  std::vector<Member> members; ///< By rank.
  SplitBarrier barrier;
};

} // namespace heddle::check
