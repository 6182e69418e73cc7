#pragma once

#include "jit/llvm/builder.h"

// The special function unit's results, within the bounds of the PTX manual but not bit for bit.
// Each takes and gives floats, gives the same answer for any number of lanes, and is exact
// wherever the true result is a whole number or a power of two.
namespace heddle::jit::approximate {

// These two also take doubles, and then give at least 26 bits.
Val reciprocal(Val a);
Val reciprocalSqrt(Val a);

Val exp2(Val a);
Val log2(Val a);
Val sin(Val a);
Val cos(Val a);
Val tanh(Val a);

} // namespace heddle::jit::approximate
