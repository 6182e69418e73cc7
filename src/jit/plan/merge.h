#pragma once

#include "jit/plan/divergence.h"

namespace heddle::jit {

/// Joins loads or stores at even steps from one address into one access (see `Elements`). They then
/// share a range check, and the fields of a structure share their vectors.
void mergeAccesses(ir::Function& function, const Divergence& divergence);

} // namespace heddle::jit
