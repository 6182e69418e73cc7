#pragma once

#include <cstdint>

namespace heddle::ir {

/// `Param` holds a kernel's parameters, from address 0. A function's parameters are values.
/// `Cluster` is the shared memory of all the blocks of a cluster; see ir/cluster.h.
enum class Space : uint8_t { Generic, Global, Shared, Local, Const, Param, Cluster };

constexpr bool isShared(Space space) { return space == Space::Shared || space == Space::Cluster; }
/// Whether its addresses have 32 bits in any module.
constexpr bool isNarrow(Space space) {
  return isShared(space) || space == Space::Local || space == Space::Param;
}

enum class Rounding : uint8_t {
  Default, ///< To nearest even, and a multiply may be fused with an add.
  Nearest,
  Zero,
  Down,
  Up,
  NearestAway,
  Approximate, ///< PTX's .approx
  Full,        ///< div.full
};

enum class Order : uint8_t {
  Weak,
  Volatile,
  Relaxed,
  Acquire,
  Release,
  AcquireRelease,
  Sequential
};
enum class Scope : uint8_t { Gpu, Block, Cluster, System };
/// Changes timing only, except that `ReadOnly` promises that the kernel never writes the data.
enum class CacheHint : uint8_t {
  Default,
  All,
  Global,
  Streaming,
  LastUse,
  Uncached,
  WriteThrough,
  ReadOnly
};

// Each enum below is the `mode` of some op.

/// Integer comparisons use the first six and take their sign from the type.
enum class Comparison : uint8_t {
  Eq,
  Ne,
  Lt,
  Le,
  Gt,
  Ge,
  EqU,
  NeU,
  LtU,
  LeU,
  GtU,
  GeU,
  Ordered,
  Unordered
};
enum class AtomicOp : uint8_t { Add, Min, Max, And, Or, Xor, Inc, Dec, Exchange, CompareSwap };
enum class BarrierMode : uint8_t { Sync, Arrive, Count, All, Any };
enum class ShuffleMode : uint8_t { Up, Down, Butterfly, Index };
enum class VoteMode : uint8_t { All, Any, Uniform, Ballot };
enum class Timer : uint8_t { Cycles, Nanoseconds };

/// All are 32 bits but `GridId`. Lane masks and PTX's other registers are derived from these.
enum class SpecialRegister : uint8_t {
  ThreadX,
  ThreadY,
  ThreadZ,
  BlockSizeX,
  BlockSizeY,
  BlockSizeZ,
  BlockX,
  BlockY,
  BlockZ,
  GridSizeX,
  GridSizeY,
  GridSizeZ,
  Lane,
  Warp,
  WarpsPerSm,
  Sm,
  SmCount,
  GridId,
  DynamicSharedSize,
  TotalSharedSize,
  Environment, ///< %envreg, numbered by `index`
  ClusterX,    ///< The cluster's place in the grid.
  ClusterY,
  ClusterZ,
  ClusterSizeX, ///< In blocks.
  ClusterSizeY,
  ClusterSizeZ,
  ClusterRank,       ///< The block's number in its cluster, with x varying fastest.
  IsExplicitCluster, ///< 1 if the launch or the kernel gave a size for clusters, or else 0.
};

} // namespace heddle::ir
