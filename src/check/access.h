#pragma once

#include "check/block_order.h"
#include "jit/runtime/context.h"

namespace heddle::check {

/// A block that runs, as the parts of its checker see it. Addresses are generic.
struct BlockView {
  Run& run;
  Launch& launch;
  BlockOrder order;
  SharedMemory shared;
  std::shared_ptr<Cluster> cluster; ///< Null unless the launch's blocks work in clusters.
  const uint64_t addressBase;
  const unsigned addressBits = launch.kernel.code.addressBits;
  const uint64_t sharedWindow = jit::windowOf(ir::Space::Shared, addressBits);

  /// Whether shared addresses say which block of the cluster they are in.
  bool hasRanks() const { return launch.clusterBlocks > 1 && launch.kernel.seesRanks; }
  bool isShared(uint64_t address) const { return ir::isShared(jit::spaceAt(address, addressBits)); }
  /// Of an address of so many bits in `space`.
  uint64_t generic(ir::Space space, unsigned bits, uint64_t address) const;
  /// The shared memory whose window holds `address`, if there is such a block.
  SharedMemory* sharedAt(uint64_t address);

  void fence(uint32_t warp, ir::Scope scope) {
    order.fence(warp, scope != ir::Scope::Block);
    launch.hasFenced |= scope != ir::Scope::Block;
  }

  /// Reports that a block did not wait for the last access of this rank's to its memory.
  void reportVisit(uint32_t rank, const SharedMemory& memory) const;
  Event eventOf(std::string action, const Site& site, uint32_t thread) const {
    return launch.eventOf(std::move(action), site, order.block(), thread);
  }
  /// Its message is `lead` and then the place. Outside shared memory it needs the run's lock.
  Finding findingAt(uint64_t address, std::string_view lead, std::vector<Event> events) const;
};

/// What some lanes of a warp do to one memory.
struct Access {
  /// It leaves the footprint to be set.
  Access(const Site& site, uint32_t index, uint32_t warp, bool isWrite, Cell cell)
      : site(site), index(index), warp(warp), isWrite(isWrite), cell(cell) {}

  const Site& site;
  uint32_t index; ///< Of the site.
  uint32_t warp;
  bool isWrite;
  Cell cell; ///< Of lane 0, and no bytes.
  Footprint footprint;
  /// The probe's operands, while they hold what a store stores.
  const jit::NativeCall* call = nullptr;

  // One of these two is set.
  Region* region = nullptr;
  SharedMemory* shared = nullptr;
  Shadow* shadow = nullptr;
  uint64_t base = 0; ///< The address of the shadow's first word.
  bool hasTransfers = false;

  uint32_t garbageLanes = 0;
  uint32_t garbageWords = 0; ///< Those that are unwritten for all these lanes.
  uint32_t skippedLanes = 0; ///< They leave their bytes as unwritten as they were.

  uint32_t thread(unsigned lane) const { return warp * warpSize + lane; }
};

} // namespace heddle::check
