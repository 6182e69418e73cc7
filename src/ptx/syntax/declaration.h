#pragma once

#include "ir/module.h"
#include "ptx/syntax/lexer.h"

// The parts of declarations that are the same inside and outside functions.
namespace heddle::ptx {

/// The type spelt `name`, without its dot, or `Type::None`.
ir::Type typeNamed(std::string_view name);

/// What stands between a declaration's state space and its names.
struct ElementType {
  ir::Type type = ir::Type::None; ///< A reference is a B64 handle.
  ir::Variable::Kind kind = ir::Variable::Kind::Data;
  uint8_t lanes = 1; ///< The N of .vN.
  bool isManaged = false;
  uint32_t alignment = 1;

  uint32_t bytes() const { return (bitsOf(type) + 7) / 8 * lanes; }
};

/// One name of a declaration.
struct Declarator {
  std::string_view name;
  std::optional<uint32_t> family;   ///< The N of name<N>.
  std::vector<uint64_t> dimensions; ///< The first is 0 if it is left open.
  uint64_t bytes = 0;

  /// The name itself, or else those of the family's members.
  std::vector<std::string> names(const Lexer& lexer) const;
};

/// How a register or a device function's .param variable is held in values of equal width.
struct Shape {
  uint32_t count = 1;
  uint8_t bits = 0;

  /// A scalar is one value, a vector one for each lane, and an array is 32-bit words.
  static Shape of(const ElementType& element, const Declarator& declarator);
  uint32_t bytes() const { return count * bits / 8; }
  bool operator==(const Shape&) const = default;
};

/// A parameter or result of a kernel, function or prototype.
struct Formal {
  bool isRegister = false;
  ElementType element;
  Declarator declarator;

  Shape shape() const { return Shape::of(element, declarator); }
};

struct Signature {
  std::vector<Formal> results, parameters;
};

ElementType readElementType(Lexer& lexer);
Declarator readDeclarator(Lexer& lexer, const ElementType& element);
/// A list in parentheses, or nothing.
std::vector<Formal> readFormals(Lexer& lexer);
/// Skips the [N] after .const. The banks of PTX before 2.2 are all one space here.
void skipConstantBank(Lexer& lexer);
/// Skips an .attribute, and says whether it holds .managed.
bool readAttributes(Lexer& lexer);
/// Skips the directives of a function or prototype that only guide NVIDIA's calling convention.
bool skipCallingDirective(Lexer& lexer);
/// Skips what follows .pragma: hints that do not change what a program computes.
/// Returns whether it is "nounroll".
bool readPragma(Lexer& lexer);
/// Skips a line that a preprocessor or an old compiler left: a line marker or @@DWARF data.
bool skipLineDirective(Lexer& lexer);

} // namespace heddle::ptx
