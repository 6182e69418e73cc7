#pragma once

#include "assembler/body.h"

namespace heddle::assembler {

struct Copy {
  ir::Value to, from;
};

/// Appends `copies` between physical registers in an order that acts as if they were made at once.
/// A cycle passes through `spare`.
void sequenceCopies(const std::vector<Copy>& copies, ir::Value spare, const ir::Location& location,
                    std::vector<ir::Instruction>& output);

} // namespace heddle::assembler
