#include "support/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace heddle {
namespace {

std::string changeCase(std::string_view text, char from, char to) {
  std::string result(text);
  for (char& c : result)
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  return result;
}

/// Levenshtein's.
size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c != b[j - 1])});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

} // namespace

std::string toLower(std::string_view text) { return changeCase(text, 'A', 'a'); }
std::string toUpper(std::string_view text) { return changeCase(text, 'a', 'A'); }

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; !text.empty() && start <= text.size(); start += pieces.back().size() + 1)
    pieces.push_back(text.substr(start, text.find(separator, start) - start));
  return pieces;
}

std::string_view nearestWord(std::string_view word, std::span<const std::string_view> candidates) {
  std::string_view nearest;
  size_t least = std::string_view::npos;
  for (const std::string_view candidate : candidates) {
    const size_t distance = editDistance(word, candidate);
    if (distance >= least) continue;
    least = distance;
    nearest = candidate;
  }
  return nearest;
}

} // namespace heddle
