#pragma once

#include "ir/kernel.h"

// Where the host's floating point differs from a GPU's in ways that are cheaper to mend for a whole
// kernel than op by op.
namespace heddle::jit {

/// A GPU's single-precision ops all give the one NaN 0x7fffffff. This makes a computed NaN that one
/// wherever its bits can be seen, and leaves it alone on its way from one float op to the next.
void canonicaliseNans(ir::Function& function);

/// If nothing in the kernel needs denormals, as under --use_fast_math, leaves the flushing of sums
/// and products to the host's own mode and returns true.
bool leaveFlushingToHost(ir::Kernel& kernel);

} // namespace heddle::jit
