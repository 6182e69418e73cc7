#pragma once

#include "ir/kernel.h"
#include "jit/compile.h"
#include "jit/plan/divergence.h"

namespace heddle::jit {

/// Whether an instruction shows, or depends on, which threads share a warp.
bool seesWarps(const ir::Instruction& instruction);
/// Whether it may access shared memory.
bool mayShare(const ir::Instruction& instruction);

/// Lays the block over groups of one warp, with its rows padded if the kernel cannot tell.
Geometry chooseGeometry(const ir::Kernel& kernel, const Specialisation& specialisation);

/// The number of lanes for the block form: as many as spill little, because more
/// lanes share the scalar work and hide latency. `divergence` is over groups of one warp.
uint32_t chooseLanes(const ir::Function& function, const Divergence& divergence,
                     const Geometry& geometry, unsigned vectorBits);

} // namespace heddle::jit
