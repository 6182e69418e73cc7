#pragma once

#include "ir/function.h"

namespace heddle::ir {

/// The registers live at the ends of each block of an SSA function, sorted. A phi's result is not
/// live into its block, and its sources are live out of the predecessors.
struct Liveness {
  explicit Liveness(const Function& function);

  std::vector<std::vector<Value>> in, out;
};

} // namespace heddle::ir
