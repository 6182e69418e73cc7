#include "fuzz/text_mutator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace heddle::fuzz {
namespace {

bool isInWord(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '%' || letter == '$';
}

/// The start and size of the line that holds `position`.
std::pair<size_t, size_t> lineAround(std::string_view text, size_t position) {
  const size_t start = text.rfind('\n', position) + 1;
  return {start, std::min(text.find('\n', position), text.size() - 1) + 1 - start};
}

} // namespace

std::vector<TextMutator::Word> TextMutator::wordsOf(std::string_view text) {
  std::vector<Word> words;
  for (const char* at = text.begin();
       (at = std::find_if(at, text.end(), isInWord)) != text.end();) {
    const char* end = std::find_if_not(at, text.end(), isInWord);
    const Kind kind = at != text.begin() && at[-1] == '.' ? Modifier
                      : *at >= '0' && *at <= '9'          ? Number
                                                          : Name;
    words.push_back({size_t(at - text.begin()), size_t(end - at), kind});
    at = end;
  }
  return words;
}

std::string TextMutator::replacement(std::string_view text, const std::vector<Word>& words,
                                     Kind kind) {
  if (kind == Number && below(2) == 0) // Limits lie beside powers of two.
    return fmt::format("{}{:#x}", below(4) == 0 ? "-" : "", (1ULL << below(64)) - 1 + below(3));
  if (const Word& other = words[below(words.size())]; other.kind == kind && kind != Modifier)
    return std::string(text.substr(other.start, other.size));
  return vocabulary_[kind][below(vocabulary_[kind].size())];
}

std::string TextMutator::mutate(std::string text, unsigned seed) {
  random_.seed(seed);
  const std::vector<Word> words = wordsOf(text);
  if (words.empty()) return text;
  const auto [start, size, kind] = words[below(words.size())];
  if (std::string word = text.substr(start, size); seen_.emplace(kind, word).second)
    vocabulary_[kind].push_back(std::move(word));

  const auto [line, lineSize] = lineAround(text, start);
  const auto [other, otherSize] = lineAround(text, words[below(words.size())].start);
  switch (below(8)) {
  case 0: return text.erase(line, lineSize);
  case 1: return text.insert(other, text.substr(line, lineSize));
  case 2: return text.replace(other, otherSize, text.substr(line, lineSize));
  case 3: return text.erase(kind == Modifier ? start - 1 : start, size + 1);
  case 4:
    return text.insert(start, replacement(text, words, kind) + (kind == Modifier ? "." : ", "));
  default: return text.replace(start, size, replacement(text, words, kind));
  }
}

} // namespace heddle::fuzz
