#pragma once

#include "ir/instruction.h"

#include <span>

namespace heddle::jit {

/// How a bulk reduction combines elements.
struct Reduction {
  ir::AtomicOp op = ir::AtomicOp::Add;
  ir::Type type = ir::Type::U32;
  bool flushes = false;

  /// Whether the hardware has the op for the type.
  bool exists() const;
  /// Updates each element at `to`, atomically, with its like in `from`.
  void apply(std::byte* to, std::span<const std::byte> from) const;
};

} // namespace heddle::jit
