#pragma once

#include "ir/instruction.h"

#include <optional>
#include <span>

namespace heddle::ir {

/// The result of an integer op with one result, `Move` and `Select` included. Sources and result
/// are zero-extended. Nothing for any other op, or where only the hardware defines the answer.
std::optional<uint64_t> foldInteger(const Operation& operation, std::span<const uint64_t> sources);

} // namespace heddle::ir
