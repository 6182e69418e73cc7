// Cubins store these enumerators as numbers, so new ones go at the end of their enums.
#include "assembler/cubin.h"
#include "ir/arithmetic.h"
#include "ir/async.h"
#include "ir/matrix.h"
#include "ir/texture.h"

#include <gtest/gtest.h>

namespace heddle {
namespace {

using namespace ir;

template <class Enum>
bool countsFromZero(std::initializer_list<Enum> released) {
  size_t expected = 0;
  for (const Enum enumerator : released)
    if (static_cast<size_t>(enumerator) != expected++) return false;
  return true;
}

#define EXPECT_RELEASED(Enum, ...)                                                                 \
  EXPECT_TRUE([] {                                                                                 \
    using enum Enum;                                                                               \
    return countsFromZero({__VA_ARGS__});                                                          \
  }()) << #Enum " was renumbered"

TEST(StoredCubins, KeepTheirNumbering) {
  EXPECT_RELEASED(Type, None, Pred, B1, B8, B16, B32, B64, B128, U4, U8, U16, U32, U64, S4, S8, S16,
                  S32, S64, E4M3, E5M2, F16, BF16, F16x2, BF16x2, TF32, F32, F64);
  EXPECT_RELEASED(Space, Generic, Global, Shared, Local, Const, Param, Cluster);
  EXPECT_RELEASED(Rounding, Default, Nearest, Zero, Down, Up, NearestAway, Approximate, Full);
  EXPECT_RELEASED(Order, Weak, Volatile, Relaxed, Acquire, Release, AcquireRelease, Sequential);
  EXPECT_RELEASED(Scope, Gpu, Block, Cluster, System);
  EXPECT_RELEASED(CacheHint, Default, All, Global, Streaming, LastUse, Uncached, WriteThrough,
                  ReadOnly);
  EXPECT_RELEASED(Comparison, Eq, Ne, Lt, Le, Gt, Ge, EqU, NeU, LtU, LeU, GtU, GeU, Ordered,
                  Unordered);
  EXPECT_RELEASED(AtomicOp, Add, Min, Max, And, Or, Xor, Inc, Dec, Exchange, CompareSwap);
  EXPECT_RELEASED(BarrierMode, Sync, Arrive, Count, All, Any);
  EXPECT_RELEASED(ShuffleMode, Up, Down, Butterfly, Index);
  EXPECT_RELEASED(VoteMode, All, Any, Uniform, Ballot);
  EXPECT_RELEASED(Timer, Cycles, Nanoseconds);
  EXPECT_RELEASED(SpecialRegister, ThreadX, ThreadY, ThreadZ, BlockSizeX, BlockSizeY, BlockSizeZ,
                  BlockX, BlockY, BlockZ, GridSizeX, GridSizeY, GridSizeZ, Lane, Warp, WarpsPerSm,
                  Sm, SmCount, GridId, DynamicSharedSize, TotalSharedSize, Environment, ClusterX,
                  ClusterY, ClusterZ, ClusterSizeX, ClusterSizeY, ClusterSizeZ, ClusterRank,
                  IsExplicitCluster);
  EXPECT_RELEASED(FmaMode, Fused, OutOfBounds);
  EXPECT_RELEASED(FusedProduct, Exact, Truncated);
  EXPECT_RELEASED(ExtremumMode, Number, KeepsNan, XorSign);
  EXPECT_RELEASED(Overflow, AsRounded, LargestFinite);
  EXPECT_RELEASED(DotMode, Bytes, HalvesByLowBytes, HalvesByHighBytes);
  EXPECT_RELEASED(AsyncGroup, Copies, Bulk, Products);
  EXPECT_RELEASED(MatrixRole, A, B, Accumulator);
  EXPECT_RELEASED(MatrixProduct, Multiply, And, Xor);
  EXPECT_RELEASED(MatrixStyle, Mma, SparseMma, Wmma);
  EXPECT_RELEASED(MipSelection, Base, Level, Gradients);
  EXPECT_RELEASED(OutOfRange, Trap, Clamp, Zero);
  EXPECT_RELEASED(TextureProperty, Width, Height, Depth, Layers, Levels, Samples, ChannelType,
                  ChannelOrder, NormalizesCoordinates, FilterMode, AddressModeX, AddressModeY,
                  AddressModeZ, MemoryLayout);
  EXPECT_RELEASED(Linkage, Internal, Visible, Weak, Common, External);
  EXPECT_RELEASED(Variable::Kind, Data, Texture, Sampler, Surface);
  EXPECT_RELEASED(arch::Architecture::Variant, Portable, Family, Specific);
  EXPECT_RELEASED(arch::OpClass, Move, IntAdd, IntCompare, IntMultiply, Shift, Logic, BitCount,
                  Fp16, Fp32, Fp64, Transcendental, Convert, Convert64, Shuffle, Matrix, Barrier,
                  Branch, Constant, Shared, Local, Global, Atomic, Texture);
  EXPECT_RELEASED(assembler::File, General, Predicate, Argument);
  EXPECT_RELEASED(assembler::Operand::Kind, Source, Result, Temporary, Immediate);
  EXPECT_RELEASED(assembler::Flow, Next, Branch, Diverge, Converge);
}

TEST(StoredCubins, KeepTheLayoutOfDetails) {
  const auto matrix = detailAs<MatrixForm>(Operation{.detail = 0x1914'0502'0100'0810});
  EXPECT_EQ(std::tuple(matrix.m, matrix.n, matrix.k, matrix.style, matrix.columnMajorRoles,
                       matrix.bType, matrix.cType),
            std::tuple(16, 8, 256, MatrixStyle::Wmma, 5, Type::F16, Type::F32));
  const auto texture = detailAs<TextureForm>(Operation{.detail = 0x0101'0100'0200'0103});
  EXPECT_EQ(
      std::tuple(texture.dimensions, texture.layered, texture.cube, texture.mip, texture.hasOffsets,
                 texture.outOfRange, texture.formatted, texture.comparesDepth),
      std::tuple(3, true, false, MipSelection::Gradients, false, OutOfRange::Clamp, true, true));
  const auto bulk = detailAs<BulkForm>(Operation{.detail = 0x0100'0201});
  EXPECT_EQ(std::tuple(bulk.reduces, bulk.reduction, bulk.multicasts, bulk.isIm2col),
            std::tuple(true, AtomicOp::Max, false, true));
}

} // namespace
} // namespace heddle
