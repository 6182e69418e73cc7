#pragma once

#include "ir/function.h"

// The floating-point arithmetic of compute capability 1.x.
namespace heddle::ptx {

/// Makes ops on doubles compute in single precision. Doubles keep their format in registers and
/// memory, so the host can still exchange them. Returns the place of the first such op that is not
/// part of the maths library.
std::optional<ir::Location> demoteDoubles(ir::Function& function);

/// Makes single-precision ops flush denormals, and the multiply-add truncate its product.
void useTeslaFloats(ir::Function& function);

} // namespace heddle::ptx
