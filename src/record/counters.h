#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

// What the timing model counts. A cycle is an SM clock and a sector is 32 bytes.
namespace heddle::record {

inline constexpr uint32_t sectorBytes = 32;

/// What a resident warp does in one cycle, by Nsight Compute's names.
enum class WarpState : uint8_t {
  Selected,         ///< It issues.
  NotSelected,      ///< It could, but its scheduler serves another warp.
  Wait,             ///< For a result of fixed latency.
  ShortScoreboard,  ///< For shared memory, a constant, a shuffle or a special function.
  LongScoreboard,   ///< For global, local or texture memory.
  MathPipeThrottle, ///< Its unit is busy.
  MioThrottle,      ///< The memory instruction queue is full, and its access is shared.
  LgThrottle,       ///< Likewise, and its access is local or global.
  TexThrottle,
  Barrier,
  Membar,
  BranchResolving,
  NoInstruction,
  ImcMiss,       ///< For a constant operand.
  DispatchStall, ///< For its scheduler, which replays an access or issues a long sequence.
  Drain,         ///< It has exited, and its accesses have not left the SM.
  Sleeping,
  Gmma,
  Misc,
};
inline constexpr size_t warpStateCount = static_cast<size_t>(WarpState::Misc) + 1;

/// A set of counters, one for each value of `Key`.
template <class Key, size_t Size>
struct Tally {
  std::array<uint64_t, Size> values{};

  uint64_t& operator[](Key key) { return values[static_cast<size_t>(key)]; }
  uint64_t operator[](Key key) const { return values[static_cast<size_t>(key)]; }
  uint64_t sum() const { return std::accumulate(values.begin(), values.end(), uint64_t{0}); }
  Tally& operator+=(const Tally& other) {
    for (size_t i = 0; i < Size; ++i) values[i] += other.values[i];
    return *this;
  }
};

using WarpCycles = Tally<WarpState, warpStateCount>;

/// What is counted for each machine instruction.
enum class Count : uint8_t {
  Executed,     ///< By warps.
  Threads,      ///< Active lanes, whatever their guard says.
  ThreadsOn,    ///< Lanes whose guard holds; known for accesses, branches and float arithmetic.
  Divergent,    ///< Times that a branch split its warp.
  Requests,     ///< Executions of an access with a lane in global, local or texture memory,
  Sectors,      ///< the sectors that these moved,
  Transactions, ///< in so many pieces,
  BytesWanted,  ///< and the bytes that the lanes asked for.
  Passes,       ///< Through shared memory or the constant cache,
  Conflicts,    ///< and how many of them a better pattern would save.
  Collisions,   ///< Lanes of an atomic that waited for another lane with the same address.
  Repeats,      ///< Global atomics that began in the same line as their last execution on that SM.
};
using Counts = Tally<Count, static_cast<size_t>(Count::Repeats) + 1>;

struct InstructionCounters {
  Counts counts;
  /// A waiting warp's cycles go to the instruction that it waits to issue, as in a sampling
  /// profiler.
  WarpCycles states;
  /// The same waits for results, given instead to the instruction that produces them.
  uint64_t cyclesCaused = 0;

  InstructionCounters& operator+=(const InstructionCounters& other) {
    counts += other.counts;
    states += other.states;
    cyclesCaused += other.cyclesCaused;
    return *this;
  }
};

/// What passes through each level of memory.
enum class Traffic : uint8_t {
  L1Sectors, ///< Looked up in the L1 cache,
  L1Hits,
  TextureSectors, ///< or in the texture and read-only cache.
  TextureHits,
  ConstantLookups,
  ConstantHits,
  InstructionLookups,
  InstructionHits,
  TlbLookups,
  TlbHits,
  ReadSectors, ///< Across the interconnect,
  WriteSectors,
  AtomicSectors,
  L2Sectors,
  L2Hits,
  DramReadBytes,
  DramWriteBytes,
  DramEccBytes,
  DramAccesses,
  DramRowHits,
  HostBytes, ///< Of mapped host memory.
};
using TrafficCounts = Tally<Traffic, static_cast<size_t>(Traffic::HostBytes) + 1>;

/// The kinds of instruction that a launch's counts are summed by.
enum class Kind : uint8_t {
  Other,
  Integer,
  Fp16,
  Fp32Add,
  Fp32Multiply,
  Fp32Fma,
  Fp64Add,
  Fp64Multiply,
  Fp64Fma,
  Transcendental,
  Convert,
  Matrix,
  Branch,
  Barrier,
  Constant,
  SharedLoad,
  SharedStore,
  SharedAtomic,
  LocalLoad,
  LocalStore,
  GlobalLoad,
  GlobalStore,
  GlobalAtomic,
  Texture,
};
inline constexpr size_t kindCount = static_cast<size_t>(Kind::Texture) + 1;

} // namespace heddle::record
