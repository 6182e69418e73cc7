#include "ir/analysis/definitions.h"

namespace heddle::ir {

Definitions::Definitions(const Function& function) : sites_(function.valueCount()) {
  for (BlockId block = 0; block < function.blocks.size(); ++block)
    for (const Instruction& instruction : function.blocks[block].instructions)
      for (const Value result : instruction.results) sites_[result.id] = {&instruction, block};
}

} // namespace heddle::ir
