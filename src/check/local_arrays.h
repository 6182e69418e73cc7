#pragma once

#include "ir/kernel.h"

namespace heddle::check {

/// Puts a probe before each access whose address comes from one local array, for the lanes that
/// leave it. Its value is the offset, its `detail` the array's size, its `index` the bytes accessed
/// and its `mode` whether they are written.
///
/// nvcc makes one variable of all a function's arrays, and takes the address of each by adding a
/// constant to that variable's. So `kernel` must be in SSA form, but not yet simplified.
void probeLocalArrays(ir::Kernel& kernel);

} // namespace heddle::check
