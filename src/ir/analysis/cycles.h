#pragma once

#include "ir/analysis/traversal.h"

namespace heddle::ir {

/// By node, whether it can reach itself. In a graph of calls, those are the recursive functions.
std::vector<bool> findCycles(const Graph& graph);

} // namespace heddle::ir
