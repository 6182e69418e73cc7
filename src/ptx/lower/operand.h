#pragma once

#include "ir/instruction.h"

#include <span>
#include <string_view>

namespace heddle::ptx {

struct Symbol;

/// An operand as written, with its names resolved and its constant expressions folded.
struct Operand {
  enum class Kind : uint8_t {
    Register,
    Integer,
    Float,   ///< `bits` holds a value of `type`, which is F32 or F64.
    Symbol,  ///< A variable, parameter or function, plus the offset in `bits`.
    Name,    ///< Undeclared so far: a special register or a label.
    Sink,    ///< _
    Vector,  ///< {a, b}, a vector register, or the two halves of a .b128 register.
    Pair,    ///< d|p
    Address, ///< [a + 4] has one element, and [texture, {x, y}] has two.
    List,    ///< (a, b)
  };

  Kind kind = Kind::Sink;
  ir::Type type = ir::Type::None; ///< As declared.
  bool inverted = false;          ///< !p
  bool negated = false;           ///< -r, which only vmad takes.
  ir::Value value;                ///< Of a register.
  uint64_t bits = 0;              ///< A constant, or the offset added to a register or symbol.
  const Symbol* symbol = nullptr;
  std::string_view name;
  std::string_view selector; ///< The "h0" of r.h0 or the "b3210" of r.b3210, in video instructions.
  std::span<const Operand> elements;

  bool is(Kind other) const { return kind == other; }
  /// The elements of a vector, or else the operand alone.
  std::span<const Operand> parts() const {
    return is(Kind::Vector) ? elements : std::span(this, 1);
  }
};

} // namespace heddle::ptx
