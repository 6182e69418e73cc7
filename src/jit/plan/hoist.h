#pragma once

#include "jit/plan/divergence.h"

namespace heddle::jit {

/// Loads and stores that take turns, as on the fields of two structures, cannot be merged, since
/// they might overlap. This gives such a block a second version with all loads first, for the
/// threads whose addresses prove to be apart.
void hoistLoads(ir::Function& function, const Divergence& divergence);

} // namespace heddle::jit
