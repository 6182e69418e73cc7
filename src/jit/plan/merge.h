#pragma once

#include "jit/plan/divergence.h"

namespace heddle::jit {

/// Whether its lanes lie so far apart that it costs about as much as one access for each.
bool isSparse(const ir::Instruction& access, const Divergence& divergence);

/// Joins loads or stores at even steps from one address into one access (see `Elements`). They then
/// share a range check, and the fields of a structure share their vectors.
void mergeAccesses(ir::Function& function, const Divergence& divergence);

} // namespace heddle::jit
