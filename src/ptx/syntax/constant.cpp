#include "ptx/syntax/constant.h"

#include "ptx/syntax/limits.h"
#include "support/bits.h"
#include "support/dim3.h"

#include <bit>
#include <charconv>

namespace heddle::ptx {
namespace {

using ir::Type;

Constant fromDouble(double value) { return {Type::F64, std::bit_cast<uint64_t>(value)}; }
Constant fromBool(bool value) { return {Type::S64, value}; }

double toDouble(Constant constant) {
  switch (constant.type) {
  case Type::F64: return std::bit_cast<double>(constant.bits);
  case Type::F32: return std::bit_cast<float>(static_cast<uint32_t>(constant.bits));
  case Type::S64: return static_cast<double>(static_cast<int64_t>(constant.bits));
  default: return static_cast<double>(constant.bits);
  }
}

template <class T, class... Base>
std::optional<T> parseNumber(std::string_view digits, Base... base) {
  T value{};
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, base...);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

std::optional<Constant> parseLiteral(std::string_view text) {
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | ' ') : '\0';
  if (prefix == 'f' || prefix == 'd') {
    const Type type = prefix == 'f' ? Type::F32 : Type::F64;
    const auto bits = parseNumber<uint64_t>(text.substr(2), 16);
    if (!bits || text.size() != 2 + bitsOf(type) / 4) return std::nullopt;
    return Constant{type, *bits};
  }
  const bool isUnsigned = text.back() == 'U' || text.back() == 'u';
  const std::string_view digits = text.substr(0, text.size() - isUnsigned);
  const auto bits = prefix == 'x'   ? parseNumber<uint64_t>(digits.substr(2), 16)
                    : prefix == 'b' ? parseNumber<uint64_t>(digits.substr(2), 2)
                                    : parseNumber<uint64_t>(digits, text[0] == '0' ? 8 : 10);
  if (bits) return Constant{isUnsigned || *bits > INT64_MAX ? Type::U64 : Type::S64, *bits};
  if (text.find_first_of(".eE") == std::string_view::npos) return std::nullopt;
  if (const auto value = parseNumber<double>(text)) return fromDouble(*value);
  return std::nullopt;
}

/// C's order, from 1 for the loosest. 0 for a token that is no binary operator.
unsigned precedence(const Token& token) {
  if (token.kind != Token::Kind::Punctuation) return 0;
  const bool isDoubled = token.text.size() == 2 && token.text[0] == token.text[1];
  switch (token.text[0]) {
  case '|': return isDoubled ? 1 : 3;
  case '&': return isDoubled ? 2 : 5;
  case '^': return 4;
  case '=':
  case '!': return token.text.size() == 2 ? 6 : 0;
  case '<':
  case '>': return isDoubled ? 8 : 7;
  case '+':
  case '-': return 9;
  case '*':
  case '/':
  case '%': return 10;
  default: return 0;
  }
}

template <class T>
std::optional<Constant> compare(std::string_view op, T a, T b) {
  if (op == "==") return fromBool(a == b);
  if (op == "!=") return fromBool(a != b);
  if (op == "<") return fromBool(a < b);
  if (op == "<=") return fromBool(a <= b);
  if (op == ">") return fromBool(a > b);
  if (op == ">=") return fromBool(a >= b);
  return std::nullopt;
}

class Evaluator {
public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer) {}

  Constant conditional() {
    const Constant condition = binary(1);
    if (!lexer_.accept('?')) return condition;
    descend();
    const Constant yes = conditional();
    lexer_.expect(':');
    const Constant no = conditional();
    --depth_;
    const Constant chosen = integer(condition) ? yes : no;
    if (isFloat(yes.type) || isFloat(no.type)) return fromDouble(toDouble(chosen));
    return {commonType(yes, no), chosen.bits};
  }

  uint64_t integer(Constant constant) const {
    if (isFloat(constant.type))
      lexer_.fail("expected an integer, but found a floating-point value");
    return constant.bits;
  }

private:
  static Type commonType(Constant a, Constant b) { return a.type == b.type ? a.type : Type::U64; }

  void descend() {
    if (++depth_ > limits::nesting)
      lexer_.fail("an expression nests more than {} deep", limits::nesting);
  }

  Constant binary(unsigned loosest) {
    Constant left = unary();
    for (unsigned level = 0; (level = precedence(lexer_.token())) >= loosest;) {
      const std::string_view op = lexer_.next();
      const Constant right = binary(level + 1);
      left = isFloat(left.type) || isFloat(right.type)
                 ? applyFloat(op, toDouble(left), toDouble(right))
                 : applyInteger(op, left, right);
    }
    return left;
  }

  Constant unary() {
    if (lexer_.at(Token::Kind::Number)) {
      const std::optional<Constant> value = parseLiteral(lexer_.token().text);
      if (!value) lexer_.fail("{} is not a valid number", quoted(lexer_.token().text));
      lexer_.next();
      return *value;
    }
    descend();
    const Constant value = prefixed();
    --depth_;
    return value;
  }

  Constant prefixed() {
    if (lexer_.accept('-')) {
      const Constant value = unary();
      if (!isFloat(value.type)) return {value.type, 0 - value.bits};
      return {value.type, value.bits ^ uint64_t{1} << (bitsOf(value.type) - 1)};
    }
    if (lexer_.accept('+')) return unary();
    if (lexer_.accept('!')) return fromBool(integer(unary()) == 0);
    if (lexer_.accept('~')) return {Type::U64, ~integer(unary())};
    if (lexer_.accept("WARP_SZ")) return {Type::S64, warpSize};
    if (!lexer_.accept('(')) lexer_.expected("a constant");
    if (lexer_.at(".s64") || lexer_.at(".u64")) {
      const Type type = lexer_.next() == ".s64" ? Type::S64 : Type::U64;
      lexer_.expect(')');
      return {type, integer(unary())};
    }
    const Constant value = conditional();
    lexer_.expect(')');
    return value;
  }

  Constant applyFloat(std::string_view op, double a, double b) const {
    if (const auto result = compare(op, a, b)) return *result;
    switch (op[0]) {
    case '+': return fromDouble(a + b);
    case '-': return fromDouble(a - b);
    case '*': return fromDouble(a * b);
    case '/': return fromDouble(a / b);
    default: lexer_.fail("'{}' takes integers", op);
    }
  }

  Constant applyInteger(std::string_view op, Constant left, Constant right) const {
    const Type type = commonType(left, right);
    const uint64_t a = left.bits, b = right.bits;
    const auto signedA = static_cast<int64_t>(a), signedB = static_cast<int64_t>(b);
    if (const auto result = isSigned(type) ? compare(op, signedA, signedB) : compare(op, a, b))
      return *result;
    if ((op == "/" || op == "%") && b == 0) lexer_.fail("a constant is divided by zero");
    switch (op[0]) {
    case '+': return {type, a + b};
    case '-': return {type, a - b};
    case '*': return {type, a * b};
    case '/':
      if (!isSigned(type)) return {type, a / b};
      return {type, signedB == -1 ? 0 - a : static_cast<uint64_t>(signedA / signedB)};
    case '%': return {Type::S64, a % b};
    case '^': return {type, a ^ b};
    case '&': return op == "&&" ? fromBool(a && b) : Constant{type, a & b};
    case '|': return op == "||" ? fromBool(a || b) : Constant{type, a | b};
    case '<': return {left.type, b < 64 ? a << b : 0};
    default:
      if (!isSigned(left.type)) return {left.type, b < 64 ? a >> b : 0};
      return {left.type, static_cast<uint64_t>(signedA >> (b < 64 ? b : 63))};
    }
  }

  Lexer& lexer_;
  unsigned depth_ = 0;
};

} // namespace

std::optional<uint64_t> Constant::as(Type use) const {
  if (use == Type::F32 || (use == Type::B32 && isFloat(type)))
    return type == Type::F32 ? bits : std::bit_cast<uint32_t>(static_cast<float>(toDouble(*this)));
  if (use == Type::F64 || (use == Type::B64 && isFloat(type)))
    return type == Type::F64 ? bits : std::bit_cast<uint64_t>(toDouble(*this));
  if (isFloat(type) || isFloat(use)) return std::nullopt;
  return use == Type::Pred ? bits != 0 : bits & lowMask(bitsOf(use));
}

Constant readConstant(Lexer& lexer) { return Evaluator(lexer).conditional(); }

uint64_t readInteger(Lexer& lexer) {
  Evaluator evaluator(lexer);
  return evaluator.integer(evaluator.conditional());
}

uint64_t readOffset(Lexer& lexer) {
  return lexer.accept('+') || lexer.at('-') ? readInteger(lexer) : 0;
}

uint64_t readCount(Lexer& lexer, std::string_view what, uint64_t highest) {
  const auto value =
      lexer.at(Token::Kind::Number) ? parseLiteral(lexer.token().text) : std::nullopt;
  if (!value || isFloat(value->type)) lexer.expected(what);
  if (value->bits > highest)
    lexer.fail("{} of {} is past the limit of {}", what, value->bits, highest);
  lexer.next();
  return value->bits;
}

} // namespace heddle::ptx
