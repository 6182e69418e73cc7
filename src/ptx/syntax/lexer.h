#pragma once

#include "support/error.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle::ptx {

struct Token {
  enum class Kind : uint8_t {
    End,
    Word,      ///< An identifier or opcode.
    Directive, ///< A dot and a word: a directive, modifier or selector. `text` has the dot.
    Number,
    String, ///< `text` has the quotes.
    Punctuation,
  };

  Kind kind = Kind::End;
  uint32_t line = 1;
  std::string_view text;
};

/// Reads tokens one at a time. A copy is cheap, and carries on from the same place.
class Lexer {
public:
  /// A NUL must follow `text`, which outlives the lexer, as does `name`.
  Lexer(std::string_view text, std::string_view name);

  const Token& token() const { return token_; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(char punctuation) const {
    return token_.text.size() == 1 && token_.text[0] == punctuation;
  }
  bool at(std::string_view text) const { return token_.text == text; }
  /// Whether nvcc's comments say that the token came from an asm statement.
  bool inInlineAsm() const { return inInlineAsm_; }
  Token peek() const;
  bool isFollowedBy(char punctuation) const;

  /// Moves on, and returns the text of the token passed.
  std::string_view next();
  template <class Expected>
  bool accept(Expected expected) {
    if (!at(expected)) return false;
    next();
    return true;
  }
  void expect(char punctuation);
  /// `what` is a noun with its article, such as "a label".
  std::string_view expect(Token::Kind kind, std::string_view what);
  /// The contents of a string, with its escapes undone.
  std::string expectString();
  void skipLine();

  /// Skips code quickly, without reading tokens, from the current one on. Stops at a directive
  /// that starts a statement, or at the brace that takes `depth` to zero, and then returns false.
  bool skimToDirective(unsigned& depth);
  /// The same from a directive at which a skim stopped.
  bool skimPastDirective(unsigned& depth);

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    failAt(token_.line, fmt::vformat(format, fmt::make_format_args(args...)));
  }
  [[noreturn]] void failAt(uint32_t line, std::string_view cause) const;
  [[noreturn]] void expected(std::string_view what) const;

private:
  bool skim(unsigned& depth, bool skipsFirst);
  void skimStatement(bool endsWithLine);
  void skipSpace();
  bool skipComment();
  void skipString();
  void skipNumber();
  void skipPunctuation();

  std::string_view name_;
  const char* begin_;
  const char* end_;
  const char* position_;
  uint32_t line_ = 1;
  bool inInlineAsm_ = false;
  Token token_;
};

/// `text` in quotes, shortened and with unprintable bytes escaped.
std::string quoted(std::string_view text);

} // namespace heddle::ptx
