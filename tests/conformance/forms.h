#pragma once

#include <string>
#include <vector>

// The instruction forms under test. README.md in this folder describes their files.
namespace heddle::conformance {

/// A register of a form, written `a:f32`.
struct Operand {
  char name = 0;
  std::string type;

  bool isInput() const { return std::string_view("abcew").find(name) != std::string_view::npos; }
  bool isOutput() const { return name == 'd' || name == 'r'; }
  /// In memory, where a predicate is a byte.
  unsigned bits() const;
  auto operator<=>(const Operand&) const = default;
};

struct Form {
  std::string text; ///< One or more instructions, as they are written in the file once expanded.
  std::string code; ///< The same in PTX, with registers such as %a_f32.
  std::vector<Operand> operands;

  bool has(std::string_view part) const { return text.find(part) != std::string::npos; }
  bool isApproximate() const { return has(".approx") || has(".full"); }
};

/// Every form that the lines of a file expand to.
std::vector<Form> readForms(const std::string& path);

} // namespace heddle::conformance
