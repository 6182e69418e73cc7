#pragma once

#include "arch/chip.h"

namespace heddle::arch {

/// What one block of a launch needs.
struct BlockDemand {
  uint32_t threads = 1;
  uint32_t registersPerThread = 0;
  uint64_t sharedBytes = 0; ///< Static and dynamic, without what the system reserves.
  uint32_t barriers = 1;
  /// The share of the most shared memory an SM can have that the kernel prefers, from 0 to 100.
  uint32_t carveoutPercent = 100;
};

enum class Resource : uint8_t { Warps, Registers, SharedMemory, Blocks, Barriers };
inline constexpr size_t resourceCount = static_cast<size_t>(Resource::Barriers) + 1;
std::string_view name(Resource resource);

struct Occupancy {
  static constexpr uint32_t unlimited = ~0U;

  uint32_t blocks = 0, warps = 0; ///< Resident on one SM; 0 if the block cannot launch.
  std::array<uint32_t, resourceCount> blocksAllowed{};     ///< By each resource alone.
  uint64_t registersPerBlock = 0, sharedBytesPerBlock = 0; ///< As allocated.

  bool isLimitedBy(Resource resource) const {
    return blocksAllowed[static_cast<size_t>(resource)] == blocks;
  }
};

/// Shared memory is allowed up to the opt-in limit: whether the kernel opted in is the caller's.
Occupancy occupancy(const Chip& chip, const BlockDemand& demand);

/// The largest block whose registers fit on an SM.
uint32_t maxThreadsPerBlock(const Chip& chip, uint32_t registersPerThread);

/// The most registers a thread may have if `blocks` blocks of `threads` are to share an SM.
uint32_t maxRegistersPerThread(const Chip& chip, uint32_t threads, uint32_t blocks);

} // namespace heddle::arch
