#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// These two change ASCII letters only, whatever the locale.
std::string toLower(std::string_view text);
std::string toUpper(std::string_view text);

/// Without the white space at either end.
std::string_view trim(std::string_view text);

/// The pieces between separators, empty ones included. Empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

template <class Range>
std::string join(const Range& pieces, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& piece : pieces) {
    text.append(before).append(piece);
    before = separator;
  }
  return text;
}

/// The first of the candidates that takes the fewest edits to become `word`.
std::string_view nearestWord(std::string_view word, std::span<const std::string_view> candidates);

} // namespace heddle
