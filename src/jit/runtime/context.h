#pragma once

#include "ir/cluster.h"
#include "jit/runtime/geometry.h"
#include "jit/runtime/native.h"
#include "jit/runtime/tactic.h"

// What compiled code and the runtime agree on.
namespace heddle::jit {

/// Addresses that an access may use without asking again. The host address is `delta` further on.
struct CheckedRange {
  int64_t begin = 1, end = 0, delta = 0;
  /// For accesses of one size at uniform addresses: the first aligned address that will do, and
  /// how many will.
  uint64_t first = 0, count = 0;

  void countFor(unsigned extent, unsigned alignment) {
    first = roundUp(begin, alignment);
    const int64_t room = end - int64_t(first) - extent;
    count = room < 0 ? 0 : room / alignment + 1;
  }
};

/// Lanes that left a region of the warp form by one exit.
struct Departure {
  uint32_t exit = 0, lanes = 0;
};

/// The first parameter of all compiled code.
struct Context {
  static constexpr unsigned scratchRows = 64, mostRooms = 32;
  /// Shared, local and parameter memory have this much readable slack at each end, so a load need
  /// not mask its idle lanes.
  static constexpr uint32_t slackBytes = 64 << 10;

  std::byte *shared = nullptr, *local = nullptr, *parameters = nullptr, *slots = nullptr;
  Tactic tactic = Tactic::Plain;
  uint32_t sharedBytes = 0;
  uint32_t localBytes = 0;    ///< Of one group, whose threads' words are interleaved.
  uint32_t released = 0;      ///< The lanes that take part in an exchange.
  uint64_t lockedUpdates = 0; ///< Atomics that `Tactic::Exclusive` would have made cheap.
  CheckedRange* ranges = nullptr;
  /// By range: how many aligned addresses it holds from its hint's pointer on. These stay fixed.
  uint64_t rooms[mostRooms] = {};
  const uint64_t* symbols = nullptr;
  uint64_t discarded = 0; ///< Takes the stores that branchless code skips.
  /// By `ir::SpecialRegister`, for those that are the same throughout a block.
  uint64_t special[static_cast<unsigned>(ir::SpecialRegister::Environment)] = {};
  uint32_t environment[32] = {};
  Departure departures[warpSize];
  uint64_t addressBase = 0, firstIndex = 0,
           indexStrides[maxLaneBits] = {}; ///< See `AddressRecipe`.
  /// Operands on their way to and from the runtime, a row for each.
  alignas(64) NativeCall::Lanes scratch[scratchRows] = {};
};

/// Runs `count` blocks, from the one whose coordinates are in the context.
using BlockFunction = void (*)(Context*, uint64_t count);
/// Runs some lanes of a warp until they leave the region, and returns the number of departures.
using RegionFunction = uint32_t (*)(Context*, uint32_t warp, uint32_t lanes);

inline constexpr std::string_view blockFunctionName = "blocks";
inline std::string regionFunctionName(size_t region) { return "region" + std::to_string(region); }

/// The runtime's services. Each is called as `(Context*, site, group, lane mask)`.
namespace service {
/// Does a load or store lane by lane, with its elements in the scratch rows after the first. For an
/// atomic it only checks the addresses, and leaves the host's in the first row.
inline constexpr std::string_view access = "heddle_access";
/// A texture op, host call, clock read or trap. The sources' rows come before the results'.
inline constexpr std::string_view native = "heddle_native";
} // namespace service

/// Parameter, local and shared memory each appear at a window of the generic address space, in that
/// order. The shared window is the first of a cluster's, which has one for each rank.
inline constexpr uint64_t windowBytes = 1 << ir::rankShift;
constexpr uint64_t windowOf(ir::Space space, unsigned addressBits) {
  // Linux maps nothing at 1 TB, and 32-bit code leaves the top of its range free. sm_90's machine
  // code takes the low word of the shared window to be zero.
  const uint64_t shared = addressBits == 64 ? 1ULL << 40 : (1ULL << 32) - windowBytes;
  return shared - windowBytes * (isShared(space) ? 0 : space == ir::Space::Local ? 1 : 2);
}
/// The space whose window holds a generic address: `Cluster` past the first rank, or else `Global`.
constexpr ir::Space spaceAt(uint64_t address, unsigned addressBits) {
  using enum ir::Space;
  const uint64_t window = (address - windowOf(Param, addressBits)) / windowBytes;
  if (window < 3) return window == 0 ? Param : window == 1 ? Local : Shared;
  return window < 2 + ir::maxClusterBlocks ? Cluster : Global;
}
constexpr bool hasWindow(ir::Space space) {
  return space == ir::Space::Shared || space == ir::Space::Local || space == ir::Space::Param;
}

} // namespace heddle::jit
