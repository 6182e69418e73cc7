#pragma once

#include "ir/module.h"

namespace heddle::image {

/// A module with the kernels and variables of `loaded` in their places, whose code is that of
/// `ptx`. So a kernel that cannot run as machine code can run beside those that do, unless they
/// share pointers to functions. Its bodies throw `Error` if they use a variable that `loaded`
/// lacks.
ir::Module standIn(const ir::Module& loaded, const ir::Module& ptx);

} // namespace heddle::image
