#pragma once

#include <memory>
#include <string>
#include <vector>

// The instruction forms under test. README.md in this folder describes their files.
namespace heddle::conformance {

/// A register of a form, written `a:f32`, or a vector of them, written `a:f32*4`.
struct Operand {
  char name = 0;
  std::string type;
  unsigned count = 0; ///< 0 if it is no vector.

  bool isOneOf(std::string_view names) const { return names.find(name) != std::string_view::npos; }
  bool isInput() const { return isOneOf("abcew"); }
  bool isOutput() const { return isOneOf("drs"); }
  bool isTable() const { return isOneOf("gmn"); }
  bool isResource() const { return isOneOf("xyz"); }
  unsigned elements() const { return std::max(count, 1U); }
  /// Of an element in memory, where a predicate is a byte.
  unsigned bits() const;
  std::string registerName(unsigned element = 0) const;
  auto operator<=>(const Operand&) const = default;
};

/// The kernel around some forms.
struct Setting {
  std::string header = ".version 9.0 .target sm_90a";
  std::string module;     ///< Declarations before the kernel.
  std::string directives; ///< Of the kernel.
  unsigned cases = 4096, threads = 64, formsPerBatch = 40;
};

struct Form {
  std::string text; ///< One or more instructions, as they are written in the file once expanded.
  std::string code; ///< The same in PTX, with registers such as %a_f32.
  std::vector<Operand> operands;
  std::shared_ptr<const Setting> setting;

  bool has(std::string_view part) const { return text.find(part) != std::string::npos; }
  bool isApproximate() const { return has(".approx") || has(".full"); }
};

std::vector<std::string> split(const std::string& text, std::string_view separators);

/// What some lines stand for, once every choice in them is made.
std::vector<std::string> expandLines(const std::vector<std::string>& lines);
/// Without comments and blank lines.
std::vector<std::string> readLines(const std::string& path);
/// Every form that the lines of a file expand to.
std::vector<Form> readForms(const std::string& path);

} // namespace heddle::conformance
