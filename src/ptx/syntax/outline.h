#pragma once

#include "ptx/syntax/symbol.h"

#include <deque>
#include <unordered_map>

namespace heddle::ptx {

/// The .pragma by which `retarget` marks PTX that nvcc wrote for a later architecture.
inline constexpr std::string_view retargetedPragma = "heddle_retargeted";

/// The features that a stretch of PTX may use.
struct Target {
  unsigned version = 0;    ///< 10 * major + minor
  bool isSpecific = false; ///< As sm_90a is.
};

/// The end of a sentence about something that `target` lacks: "needs ..., but the target is ...".
std::string shortfall(Target needed, Target target);

/// A declaration inside a function that the skim has read already.
struct HoistedDeclaration {
  const char* start;
  Lexer after;
  std::vector<std::pair<std::string_view, Symbol>> symbols;
};

struct FunctionOutline {
  Signature signature;
  Target target;
  std::optional<Lexer> code; ///< At the opening brace.
  std::vector<HoistedDeclaration> hoisted;
};

/// All of a PTX module but its instructions. It never changes once it is read.
struct Outline {
  /// Skims `text`. Throws `Error` on bad input.
  Outline(std::string text, std::string name);
  Outline(const Outline&) = delete;

  const std::string text, name;
  unsigned version = 0; ///< Of PTX, as 10 * major + minor.
  std::string_view targetDirective;
  bool statesAddressSize = false;
  bool isRetargeted = false;

  ir::Module module; ///< Without a `body`.
  std::vector<FunctionOutline> functions;
  std::unordered_map<std::string_view, Symbol> symbols;
  /// Before PTX 3.0, .reg and .local could stand outside functions. A lexer at each of those.
  std::vector<Lexer> threadDeclarations;
  std::unordered_map<uint64_t, uint32_t> files; ///< From a .file number to `module.files`.
  std::deque<std::string> familyNames;          ///< Names that the text does not spell out.
};

} // namespace heddle::ptx
