#pragma once

#include "ir/function.h"

namespace heddle::jit {

/// How much a value probably grows with each step of a coordinate, if that is a fixed amount.
using Slope = std::optional<int64_t>;

/// By value. They are hints, and no result may depend on them.
std::vector<Slope> slopesAlong(const ir::Function& function, ir::SpecialRegister along);

} // namespace heddle::jit
