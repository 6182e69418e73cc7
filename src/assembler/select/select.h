#pragma once

#include "assembler/body.h"

namespace heddle::assembler {

/// Chooses machine instructions for a legal SSA function, and splits its critical edges. `files`
/// are those of its locations, for messages.
Body selectInstructions(ir::Function function, const arch::Chip& chip, bool isKernel,
                        const std::vector<std::string>& files);

/// Where an instruction only feeds a select, has it write the select's result under a guard.
void predicateSelects(Body& body);

} // namespace heddle::assembler
