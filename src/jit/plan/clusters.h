#pragma once

#include "ir/kernel.h"
#include "jit/runtime/tables.h"

namespace heddle::jit {

/// Leaves of clusters only their barrier, and generic and bulk accesses to `Space::Cluster`. Their
/// registers follow from the block's place, and accesses to shared memory lose their rank. Sets
/// `Layout::ranksAddresses`.
void lowerClusters(ir::Kernel& kernel, Layout& layout);

} // namespace heddle::jit
