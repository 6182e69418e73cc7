#pragma once

#include "ir/modifiers.h"
#include "ir/op.h"
#include "ir/type.h"

#include <compare>
#include <vector>

namespace heddle::ir {

/// A register or constant of one thread: an index into its function's value table.
struct Value {
  uint32_t id = 0; ///< 0 is no value.

  explicit operator bool() const { return id != 0; }
  auto operator<=>(const Value&) const = default;
};

/// Where an instruction came from. Files index `Module::files`, whose entry 0 is "unknown".
struct Location {
  uint32_t ptxFile = 0, ptxLine = 0;
  uint32_t sourceFile = 0, sourceLine = 0;
  uint32_t inlinedAt = 0; ///< 1 + an index into `Function::inlineSites`, or 0.

  bool operator==(const Location&) const = default;
};

/// Everything that says what an instruction does, apart from its operands.
struct Operation {
  Op op = Op::Move;
  Type type = Type::None;
  Type sourceType = Type::None;
  uint8_t mode = 0; ///< An enum that depends on the op.
  Rounding rounding = Rounding::Default;
  bool integral = false; ///< A conversion rounds to a whole number.
  bool flush = false;    ///< Denormals count as zero.
  bool saturate = false;
  bool relu = false;
  Space space = Space::Generic;
  Order order = Order::Weak;
  Scope scope = Scope::Gpu;
  CacheHint cache = CacheHint::Default;
  uint32_t index = 0;  ///< A variable, function or slot.
  int64_t offset = 0;  ///< Added to an address.
  uint64_t detail = 0; ///< A family's own packed description, such as a matrix shape.

  template <class Mode>
  Mode modeAs() const {
    return static_cast<Mode>(mode);
  }
  bool operator==(const Operation&) const = default;
};

constexpr bool isCall(const Operation& operation) {
  return operation.op == Op::Call || operation.op == Op::CallIndirect;
}

template <class Mode>
constexpr uint8_t asMode(Mode mode) {
  return static_cast<uint8_t>(mode);
}

struct Instruction : Operation {
  std::vector<Value> results;
  std::vector<Value> sources;
  /// A predicate: where it is false the instruction does nothing. Its results then keep their old
  /// contents in register form, and are undefined in SSA form, where pure ops have no guard.
  Value guard;
  Location location;

  Value result() const { return results.front(); }

  /// Calls `visit` with a reference to each value read, the guard included.
  template <class Visit>
  void forEachUse(Visit&& visit) {
    for (Value& source : sources) visit(source);
    if (guard) visit(guard);
  }
  template <class Visit>
  void forEachUse(Visit&& visit) const {
    for (const Value& source : sources) visit(source);
    if (guard) visit(guard);
  }
};

} // namespace heddle::ir
