#pragma once

#include "ir/kernel.h"
#include "jit/compile.h"
#include "jit/llvm/host.h"
#include "jit/plan/divergence.h"
#include "jit/runtime/tables.h"

namespace heddle::jit {

/// A kernel made ready for code generation: cut into *regions*, which threads run from end to end
/// without waiting for each other. Each is a function of its own, reducible and in LCSSA form.
struct Plan {
  std::vector<ir::Function> regions; ///< Threads start in the first.
  std::vector<Shape> slotShapes;     ///< For `Divergence::Question`.
  std::vector<ir::Kernel::Symbol> symbols;
  Tables tables;           ///< All but the sites.
  bool hasLeavers = false; ///< In the block form, some threads may exit before others.
  bool hasLocalMemory = false;
  size_t instructionCount = 0;

  bool isLarge() const;
  const Geometry& geometry() const { return tables.layout.geometry; }
  /// For asking about one group. It lasts until `slotShapes` grows.
  Divergence::Question question() const {
    return {.geometry = geometry(), .hasLocalMemory = hasLocalMemory, .slotShapes = slotShapes};
  }
};

/// Chooses the form and the number of lanes, for a host.
Plan makePlan(ir::Kernel kernel, const Specialisation& specialisation, const HostFeatures& host);

} // namespace heddle::jit
