#pragma once

#include <array>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace heddle::fuzz {

/// Changes whole words and lines. Most changes of bytes stop at the lexer, and these get past it.
class TextMutator {
public:
  /// One change to `text`, with words from all the texts that it has been given.
  std::string mutate(std::string text, unsigned seed);

private:
  enum Kind : uint8_t { Number, Modifier, Name, KindCount };
  struct Word {
    size_t start, size;
    Kind kind;
  };

  static std::vector<Word> wordsOf(std::string_view text);
  size_t below(size_t limit) { return random_() % limit; }
  std::string replacement(std::string_view text, const std::vector<Word>& words, Kind kind);

  std::mt19937 random_;
  std::set<std::pair<Kind, std::string>> seen_;
  std::array<std::vector<std::string>, KindCount> vocabulary_;
};

} // namespace heddle::fuzz
