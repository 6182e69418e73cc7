#include "ptx/syntax/lexer.h"

#include "ptx/syntax/limits.h"

#include <algorithm>
#include <array>

namespace heddle::ptx {
namespace {

enum CharacterClass : uint8_t { Letter = 1, Digit = 2, Blank = 4, EndsSkim = 8, Punctuation = 16 };

constexpr std::array<uint8_t, 256> characterClasses = [] {
  std::array<uint8_t, 256> classes{};
  const auto mark = [&](std::string_view characters, uint8_t which) {
    for (const char c : characters) classes[static_cast<uint8_t>(c)] |= which;
  };
  mark("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$", Letter);
  mark("0123456789", Digit);
  mark(" \t\r\f\v", Blank);
  mark(";:{}/\"\n", EndsSkim);
  mark(",;:{}[]()<>+-*/%&|^~!?=@#", Punctuation);
  classes[0] = EndsSkim;
  return classes;
}();

bool is(char c, unsigned classes) { return characterClasses[static_cast<uint8_t>(c)] & classes; }

const char* skip(const char* position, unsigned classes) {
  while (is(*position, classes)) ++position;
  return position;
}

const char* skipWord(const char* position) { return skip(position, Letter | Digit); }

} // namespace

Lexer::Lexer(std::string_view text, std::string_view name)
    : name_(name), begin_(text.data()), end_(begin_ + text.size()), position_(begin_) {
  next();
}

Token Lexer::peek() const {
  Lexer ahead = *this;
  ahead.next();
  return ahead.token_;
}

bool Lexer::isFollowedBy(char punctuation) const {
  if (*position_ == '.') return false; // As after most opcodes.
  Lexer ahead = *this;
  ahead.skipSpace();
  return *ahead.position_ == punctuation;
}

std::string_view Lexer::next() {
  const std::string_view passed = token_.text;
  skipSpace();
  const char* start = position_;
  token_.line = line_;
  // The dot of tex.2d follows a word, and that of .25 does not.
  const bool startsFraction =
      *start == '.' && is(start[1], Digit) && (start == begin_ || !is(start[-1], Letter | Digit));
  if (is(*start, Letter) || (*start == '%' && is(start[1], Letter | Digit))) {
    token_.kind = Token::Kind::Word;
    position_ = skipWord(start + 1);
  } else if (is(*start, Digit) || startsFraction) {
    token_.kind = Token::Kind::Number;
    skipNumber();
  } else if (*start == '.' && is(start[1], Letter | Digit)) {
    token_.kind = Token::Kind::Directive;
    position_ = skipWord(start + 1);
    while (position_[0] == ':' && position_[1] == ':') position_ = skipWord(position_ + 2);
  } else if (*start == '"') {
    token_.kind = Token::Kind::String;
    skipString();
  } else if (start == end_) {
    token_.kind = Token::Kind::End;
  } else {
    token_.kind = Token::Kind::Punctuation;
    skipPunctuation();
  }
  token_.text = {start, position_};
  return passed;
}

void Lexer::skipSpace() {
  while (true) {
    position_ = skip(position_, Blank);
    if (*position_ == '\n') {
      ++position_;
      ++line_;
    } else if (*position_ != '/' || !skipComment()) {
      return;
    }
  }
}

bool Lexer::skipComment() {
  const std::string_view rest(position_, end_);
  if (rest.starts_with("//")) {
    if (rest.starts_with("// begin inline asm")) inInlineAsm_ = true;
    if (rest.starts_with("// end inline asm")) inInlineAsm_ = false;
    position_ += std::min(rest.find('\n'), rest.size());
    return true;
  }
  if (!rest.starts_with("/*")) return false;
  const size_t close = rest.find("*/", 2);
  if (close == std::string_view::npos) failAt(line_, "this comment is never closed");
  line_ += std::count(position_, position_ + close, '\n');
  position_ += close + 2;
  return true;
}

void Lexer::skipString() {
  for (++position_; *position_ != '"'; ++position_) {
    if (*position_ == '\\') ++position_;
    if (*position_ == '\n' || position_ == end_) failAt(line_, "this string is never closed");
  }
  ++position_;
}

void Lexer::skipNumber() {
  const char* start = position_;
  position_ = skipWord(position_);
  const bool isDecimal = start[0] != '0' || !is(start[1], Letter) || (start[1] | ' ') == 'e';
  if (!isDecimal) return;
  if (*position_ == '.') position_ = skipWord(position_ + 1);
  if ((position_[-1] | ' ') == 'e' && (*position_ == '+' || *position_ == '-'))
    position_ = skipWord(position_ + 1);
}

void Lexer::skipPunctuation() {
  const char first = *position_++;
  if (!is(first, Punctuation)) failAt(line_, "unexpected character " + quoted({&first, 1}));
  const bool isDoubled = *position_ == first && std::string_view("<>&|").find(first) < 4;
  const bool isComparison = *position_ == '=' && std::string_view("<>=!").find(first) < 4;
  if (isDoubled || isComparison) ++position_;
}

void Lexer::expect(char punctuation) {
  if (!accept(punctuation)) expected(quoted({&punctuation, 1}));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) expected(what);
  return next();
}

std::string Lexer::expectString() {
  const std::string_view text = expect(Token::Kind::String, "a string");
  const auto isOctal = [&](size_t i) { return text[i] >= '0' && text[i] <= '7'; };
  std::string contents;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == '\\' && isOctal(i + 1) && isOctal(i + 2) && isOctal(i + 3)) {
      contents +=
          static_cast<char>((text[i + 1] & 7) << 6 | (text[i + 2] & 7) << 3 | (text[i + 3] & 7));
      i += 3;
      continue;
    }
    // Any other backslash is kept, as older compilers wrote Windows paths unescaped.
    if (text[i] == '\\' && (text[i + 1] == '\\' || text[i + 1] == '"')) ++i;
    contents += text[i];
  }
  return contents;
}

void Lexer::skipLine() {
  position_ = std::find(position_, end_, '\n');
  next();
}

bool Lexer::skimToDirective(unsigned& depth) { return skim(depth, false); }
bool Lexer::skimPastDirective(unsigned& depth) { return skim(depth, true); }

bool Lexer::skim(unsigned& depth, bool skipsFirst) {
  position_ = token_.text.data();
  line_ = token_.line;
  for (; *position_ != '.' || skipsFirst; skipsFirst = false) {
    skimStatement(*position_ == '.' || *position_ == '#');
    if (*position_ == '\0') {
      next();
      expected("'}'");
    }
    if (*position_ == '{' && ++depth > limits::nesting)
      failAt(line_, fmt::format("braces nest more than {} deep", limits::nesting));
    if (*position_ == '}' && --depth == 0) break;
    if (*position_ != '\n') ++position_;
    skipSpace();
  }
  next();
  return depth != 0;
}

/// Stops at a brace, a semicolon, a label's colon or a NUL. Some directives have none of those.
void Lexer::skimStatement(bool endsWithLine) {
  while (true) {
    while (!is(*position_, EndsSkim)) ++position_;
    if (*position_ == '"') {
      skipString();
    } else if (*position_ == '/') {
      if (!skipComment()) ++position_;
    } else if (*position_ == ':' && position_[1] == ':') {
      position_ += 2;
    } else if (*position_ == '\n' && !endsWithLine) {
      ++position_;
      ++line_;
    } else {
      return;
    }
  }
}

void Lexer::failAt(uint32_t line, std::string_view cause) const {
  heddle::fail("{}:{}: {}", name_, line, cause);
}

void Lexer::expected(std::string_view what) const {
  fail("expected {}, but found {}", what,
       at(Token::Kind::End) ? "the end of the file" : quoted(token_.text));
}

std::string quoted(std::string_view text) {
  constexpr size_t longest = 200;
  std::string result = "'";
  for (const char c : text.substr(0, longest)) {
    if (c >= ' ' && c <= '~')
      result += c;
    else
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
  }
  return result + (text.size() > longest ? "...'" : "'");
}

} // namespace heddle::ptx
