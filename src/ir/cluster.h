#pragma once

#include "ir/instruction.h"

// Shared addresses in a cluster, as on the H100. The top byte of a `Space::Cluster` address is the
// rank of a block, and the rest is an address in that block's shared memory. A block's own
// `Space::Shared` addresses are cluster addresses too, and accesses to that space ignore the rank.
namespace heddle::ir {

inline constexpr unsigned rankShift = 24, maxClusterBlocks = 16;

/// In a kernel that has none of these, shared addresses leave out their rank.
constexpr bool seesRanks(const Operation& operation) {
  return operation.space == Space::Cluster || operation.op == Op::MapShared ||
         operation.op == Op::RankOf ||
         (operation.op == Op::Special && operation.mode == asMode(SpecialRegister::ClusterRank));
}

} // namespace heddle::ir
