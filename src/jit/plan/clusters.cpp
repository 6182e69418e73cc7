#include "jit/plan/clusters.h"

#include "jit/plan/rewrite.h"
#include "jit/runtime/context.h"

namespace heddle::jit {
namespace {

using namespace ir;
using enum SpecialRegister;

Value blockAlong(Builder& builder, unsigned axis) {
  return builder.special(static_cast<SpecialRegister>(asMode(BlockX) + axis));
}

Value ownRank(Builder& builder, Dim3 cluster) {
  Value rank = builder.constant(32, 0);
  for (unsigned axis = 3; axis-- > 0;)
    if (cluster[axis] > 1)
      rank = builder.binary(Op::Add, builder.binary(Op::Mul, rank, cluster[axis]),
                            builder.binary(Op::Rem, blockAlong(builder, axis), cluster[axis]));
  return rank;
}

Value lowerRegister(Builder& builder, const Geometry& geometry, SpecialRegister which) {
  if (const unsigned axis = asMode(which) - asMode(ClusterX); axis < 3)
    return builder.binary(Op::Div, blockAlong(builder, axis), geometry.cluster[axis]);
  if (const unsigned axis = asMode(which) - asMode(ClusterSizeX); axis < 3)
    return builder.constant(32, geometry.cluster[axis]);
  if (which == ClusterRank) return ownRank(builder, geometry.cluster);
  return which == IsExplicitCluster ? builder.constant(32, geometry.isExplicitCluster) : Value{};
}

Value withoutRank(Builder& builder, Value address) {
  return builder.binary(Op::And, address, windowBytes - 1);
}

Value withRank(Builder& builder, Value address, Value rank) {
  return builder.binary(Op::Or, withoutRank(builder, address),
                        builder.binary(Op::Shl, rank, rankShift));
}

/// For an op whose addresses are in the block's own shared memory, whatever rank they have.
void dropRanks(Builder& builder, Instruction& instruction) {
  std::vector<Value>& sources = instruction.sources;
  if (isAccess(instruction.op) && instruction.space == Space::Shared) {
    const Value whole = builder.binary(Op::Add, sources[0], std::exchange(instruction.offset, 0));
    sources[0] = withoutRank(builder, whole);
  } else if (instruction.op == Op::TensorCopy && instruction.space != Space::Cluster) {
    sources[0] = withoutRank(builder, sources[0]);
  } else if (instruction.op == Op::BulkCopy) {
    if (instruction.space == Space::Shared) sources[0] = withoutRank(builder, sources[0]);
    if (instruction.modeAs<Space>() == Space::Shared) sources[1] = withoutRank(builder, sources[1]);
  }
}

/// The value that takes the instruction's place, if it is not kept.
Value lower(Builder& builder, Instruction& instruction, const Layout& layout) {
  const Geometry& geometry = layout.geometry;
  std::vector<Value>& sources = instruction.sources;
  switch (instruction.op) {
  case Op::Special: return lowerRegister(builder, geometry, instruction.modeAs<SpecialRegister>());
  case Op::MapShared: return withRank(builder, sources[0], sources[1]);
  case Op::RankOf: return builder.binary(Op::Shr, sources[0], rankShift);
  default: break;
  }
  if (!layout.ranksAddresses) {
    if (instruction.space == Space::Cluster) instruction.space = Space::Shared;
  } else if (instruction.op == Op::ToGeneric && instruction.space == Space::Shared) {
    sources[0] = withRank(builder, sources[0], ownRank(builder, geometry.cluster));
  } else if (instruction.op == Op::InSpace && instruction.space == Space::Shared) {
    const Value start = builder.binary(Op::Shl, ownRank(builder, geometry.cluster), rankShift);
    sources[0] = builder.binary(Op::Sub, sources[0],
                                builder.resize(start, builder.function.bits(sources[0])));
  } else {
    dropRanks(builder, instruction);
  }
  return {};
}

/// Outside a cluster launch the hardware has no such barrier, and its code waits at the block's.
bool replaceBarrier(Builder& builder, const Instruction& instruction) {
  if (instruction.op == Op::ClusterWait) {
    const Value zero = builder.constant(32, 0);
    builder.append({.op = Op::Barrier}, {}, {zero, zero}, instruction.guard);
  }
  return instruction.op == Op::ClusterArrive || instruction.op == Op::ClusterWait;
}

/// A sum of singles flushes denormals only in global memory, so a generic one is one of two.
bool splitFloatSum(Builder& builder, const Instruction& atomic) {
  if (atomic.op != Op::Atomic || atomic.space != Space::Generic || atomic.type != Type::F32 ||
      atomic.sources.size() != 2)
    return false;
  const Value address = builder.binary(Op::Add, atomic.sources[0], atomic.offset);
  const Value isShared =
      builder.compute({.op = Op::InSpace, .space = Space::Cluster}, 1, {address});
  std::vector<Value> results;
  for (const Value where : {isShared, builder.invert(isShared)}) {
    Operation sum = atomic;
    if (where == isShared) sum.rounding = Rounding::Nearest;
    std::vector<Value> own(atomic.results.size(), builder.function.newValue(32));
    results.insert(results.end(), own.begin(), own.end());
    builder.append(sum, own, atomic.sources,
                   atomic.guard ? builder.binary(Op::And, atomic.guard, where) : where);
  }
  if (!results.empty())
    define(builder, atomic.result(), builder.select(isShared, results[0], results[1]));
  return true;
}

} // namespace

void lowerClusters(Kernel& kernel, Layout& layout) {
  layout.ranksAddresses = layout.geometry.cluster.volume() > 1 && anyInstruction(kernel, seesRanks);
  const bool hasShared = !kernel.sharedVariables.empty() || layout.ranksAddresses;
  for (Kernel::Routine& routine : kernel.functions)
    rewrite(routine.code, [&](Builder& builder, Instruction& instruction) {
      if (!layout.geometry.isExplicitCluster && replaceBarrier(builder, instruction)) return true;
      if (hasShared && splitFloatSum(builder, instruction)) return true;
      const Value value = lower(builder, instruction, layout);
      if (value) define(builder, instruction.result(), value);
      return static_cast<bool>(value);
    });
}

} // namespace heddle::jit
