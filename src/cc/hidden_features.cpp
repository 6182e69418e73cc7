#include "cc/hidden_features.h"

#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <array>
#include <map>

namespace heddle::cc {
namespace {

using arch::Architecture;

constexpr std::string_view errorMark = ": error";

/// What an error says is missing, if it is of a kind that a hidden declaration causes.
std::optional<std::string> missingFeature(std::string_view line) {
  const size_t error = line.find(errorMark);
  if (error == std::string_view::npos) return std::nullopt;
  line.remove_prefix(error);
  const auto quotedAfter = [&](std::string_view phrase) -> std::optional<std::string> {
    const size_t start = line.find(phrase);
    if (start == std::string_view::npos) return std::nullopt;
    const std::string_view rest = line.substr(start + phrase.size());
    return fmt::format("'{}'", rest.substr(0, rest.find('"')));
  };
  for (const std::string_view phrase : {"identifier \"", "has no member \""})
    if (auto name = quotedAfter(phrase)) return name;
  for (const std::string_view phrase : {"no instance of overloaded function \"", "no operator \""})
    if (const auto name = quotedAfter(phrase)) return *name + " for these types";
  if (line.find("device-side kernel launch") != std::string_view::npos)
    return "a launch from a kernel";
  for (const std::string_view phrase :
       {"namespace name", "is incompatible with parameter", "#error"})
    if (line.find(phrase) != std::string_view::npos) return "this";
  return std::nullopt;
}

} // namespace

std::string explainHiddenFeatures(std::string_view diagnostics, Architecture target,
                                  const std::function<std::string(Architecture)>& diagnose) {
  std::vector<Architecture> later;
  for (const unsigned version : arch::realVersions())
    if (version > target.version && virtualOf(Architecture{version}).version == version)
      later.push_back({version});
  // Volta withdrew the warp functions that have no _sync, so those are sought below it.
  const std::array<Architecture, 2> ceilings = {{{arch::realVersions().back()}, {62}}};
  std::map<Architecture, std::string> tried;

  const auto explain = [&](std::string_view line) -> std::string {
    const auto persists = [&](Architecture other) {
      const auto [attempt, isNew] = tried.try_emplace(other);
      if (isNew) attempt->second = diagnose(other);
      return attempt->second.find(line) != std::string::npos;
    };
    const std::optional<std::string> feature = missingFeature(line);
    if (!feature) return std::string(line);
    for (const Architecture ceiling : ceilings) {
      if (ceiling.version <= target.version || persists(ceiling)) continue;
      const auto lowest =
          std::partition_point(later.begin(), std::ranges::find(later, ceiling), persists);
      return fmt::format("{}: error: {} needs {} or later, and the target is {}",
                         line.substr(0, line.find(errorMark)), *feature, lowest->virtualName(),
                         target.virtualName());
    }
    return std::string(line);
  };
  std::vector<std::string> lines;
  for (const std::string_view line : split(diagnostics, '\n')) lines.push_back(explain(line));
  return join(lines, "\n");
}

} // namespace heddle::cc
