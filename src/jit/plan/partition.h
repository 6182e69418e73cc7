#pragma once

#include "jit/plan/divergence.h"

namespace heddle::jit {

/// Whether threads may have to wait at `instruction`, which then ends a region.
bool suspends(const ir::Instruction& instruction);

/// Whether the only suspensions are barriers that stop the whole block.
bool hasOnlyPlainBarriers(const ir::Function& function);

/// Makes each instruction that suspends the last before a jump.
void splitAtSuspensions(ir::Function& function);

/// The instruction that suspends at the end of `block`, or null.
const ir::Instruction* suspensionOf(const ir::Block& block);

/// Divides a split function into regions, each entered at one block. A region starts after each
/// suspension and wherever two regions meet, so no code is copied.
class Partition {
public:
  Partition(const ir::Function& function, const Structure& structure);

  /// The blocks of each region, its entry first. Both are in the order of masked execution.
  const std::vector<std::vector<ir::BlockId>>& regions() const { return regions_; }
  uint32_t regionOf(ir::BlockId block) const { return regionOf_[block]; }
  bool isEntry(ir::BlockId block) const { return regions_[regionOf_[block]].front() == block; }

  /// Whether all threads of a block that go on from a region go on to the same one, as the block
  /// form needs. `divergence` is over the whole block.
  bool keepsBlockTogether(const ir::Function& function, const Divergence& divergence) const;

private:
  std::vector<std::vector<ir::BlockId>> regions_;
  std::vector<uint32_t> regionOf_;
};

} // namespace heddle::jit
