#include "ptx/syntax/declaration.h"

#include "ptx/syntax/constant.h"
#include "ptx/syntax/limits.h"
#include "support/bits.h"

#include <bit>

namespace heddle::ptx {
namespace {

using Kind = ir::Variable::Kind;

uint32_t readAlignment(Lexer& lexer) {
  const uint64_t alignment = readCount(lexer, "an alignment", limits::alignment);
  if (!std::has_single_bit(alignment)) lexer.fail("alignment {} is not a power of two", alignment);
  return static_cast<uint32_t>(alignment);
}

Kind referenceKind(std::string_view directive) {
  if (directive == ".texref") return Kind::Texture;
  if (directive == ".samplerref") return Kind::Sampler;
  return directive == ".surfref" ? Kind::Surface : Kind::Data;
}

/// What follows .ptr describes the memory pointed to, not the parameter.
void skipPointee(Lexer& lexer) {
  for (const char* space : {".global", ".shared", ".const", ".local"})
    if (lexer.accept(space)) break;
  if (lexer.accept(".align")) readAlignment(lexer);
}

} // namespace

ir::Type typeNamed(std::string_view name) {
  // Most callers hold some other modifier, and every type but pred has a digit.
  if (name.size() < 2 || (name.back() > '9' && name != "pred")) return ir::Type::None;
  for (const ir::TypeInfo& type : ir::typeTable)
    if (type.name.size() == name.size() && type.name[0] == name[0] && type.name == name)
      return static_cast<ir::Type>(&type - ir::typeTable);
  return ir::Type::None;
}

ElementType readElementType(Lexer& lexer) {
  ElementType element;
  uint32_t alignment = 0;
  while (lexer.at(Token::Kind::Directive)) {
    const std::string_view word = lexer.token().text;
    if (word == ".attribute") {
      element.isManaged = readAttributes(lexer);
    } else if (lexer.accept(".align")) {
      alignment = readAlignment(lexer);
    } else if (lexer.accept(".ptr")) {
      skipPointee(lexer);
    } else if (word == ".v2" || word == ".v4" || word == ".v8") {
      element.lanes = lexer.next()[2] - '0';
    } else if (element.type != ir::Type::None) {
      lexer.expected("a name");
    } else {
      element.kind = referenceKind(word);
      element.type = element.kind == Kind::Data ? typeNamed(word.substr(1)) : ir::Type::B64;
      if (element.type != ir::Type::Pred && bitsOf(element.type) < 8) lexer.expected("a type");
      lexer.next();
    }
  }
  if (element.type == ir::Type::None) lexer.expected("a type");
  element.alignment = std::max(alignment, element.bytes());
  return element;
}

Declarator readDeclarator(Lexer& lexer, const ElementType& element) {
  Declarator declarator{.name = lexer.expect(Token::Kind::Word, "a name"),
                        .bytes = element.bytes()};
  if (lexer.accept('<')) {
    declarator.family = readCount(lexer, "a count", limits::registers);
    lexer.expect('>');
    return declarator;
  }
  uint64_t bytes = element.bytes();
  while (lexer.accept('[')) {
    const bool isFirst = declarator.dimensions.empty();
    const uint64_t extent = isFirst && lexer.at(']') ? 0 : readInteger(lexer);
    if (!isFirst && extent == 0) lexer.fail("only the first dimension of an array may be empty");
    if (extent > limits::variableBytes / bytes)
      lexer.fail("{} is larger than the limit of {} bytes", quoted(declarator.name),
                 limits::variableBytes);
    if (declarator.dimensions.size() == limits::nesting)
      lexer.fail("an array has more than {} dimensions", limits::nesting);
    bytes *= std::max<uint64_t>(extent, 1);
    declarator.bytes *= extent;
    declarator.dimensions.push_back(extent);
    lexer.expect(']');
  }
  return declarator;
}

std::vector<std::string> Declarator::names(const Lexer& lexer) const {
  if (!family) return {std::string(name)};
  if (*family > limits::familySize)
    lexer.fail("{} stands for more than {} names", quoted(name), limits::familySize);
  if (name.size() > limits::familyNameBytes)
    lexer.fail("the name in name<N> has more than {} characters", limits::familyNameBytes);
  std::vector<std::string> members;
  for (uint32_t i = 0; i < *family; ++i) members.push_back(fmt::format("{}{}", name, i));
  return members;
}

Shape Shape::of(const ElementType& element, const Declarator& declarator) {
  if (!declarator.dimensions.empty())
    return {static_cast<uint32_t>(ceilDiv(declarator.bytes, 4)), 32};
  if (element.type == ir::Type::B128) return {2U * element.lanes, 64};
  return {element.lanes, static_cast<uint8_t>(bitsOf(element.type))};
}

std::vector<Formal> readFormals(Lexer& lexer) {
  std::vector<Formal> formals;
  if (!lexer.accept('(') || lexer.accept(')')) return formals;
  uint64_t bytes = 0;
  do {
    Formal& formal = formals.emplace_back();
    formal.isRegister = lexer.accept(".reg");
    if (!formal.isRegister && !lexer.accept(".param")) lexer.expected(".param or .reg");
    formal.element = readElementType(lexer);
    formal.declarator = readDeclarator(lexer, formal.element);
    if (formal.declarator.family) lexer.fail("a parameter cannot stand for several");
    bytes += formal.declarator.bytes;
    if (bytes > limits::parameterBytes)
      lexer.fail("the parameters take more than {} bytes", limits::parameterBytes);
  } while (lexer.accept(','));
  lexer.expect(')');
  return formals;
}

void skipConstantBank(Lexer& lexer) {
  lexer.expect('[');
  readCount(lexer, "a constant bank", 10);
  lexer.expect(']');
}

bool readAttributes(Lexer& lexer) {
  if (!lexer.accept(".attribute")) return false;
  lexer.expect('(');
  bool isManaged = false;
  do {
    if (lexer.accept(".managed")) {
      isManaged = true;
      continue;
    }
    if (!lexer.accept(".unified")) lexer.expected(".managed or .unified");
    lexer.expect('(');
    readInteger(lexer);
    lexer.expect(',');
    readInteger(lexer);
    lexer.expect(')');
  } while (lexer.accept(','));
  lexer.expect(')');
  return isManaged;
}

bool skipCallingDirective(Lexer& lexer) {
  if (lexer.accept(".noreturn")) return true;
  if (!lexer.accept(".abi_preserve") && !lexer.accept(".abi_preserve_control")) return false;
  readCount(lexer, "a register count");
  return true;
}

bool readPragma(Lexer& lexer) {
  bool forbidsUnrolling = false;
  do {
    forbidsUnrolling |= lexer.token().text.find("nounroll") != std::string_view::npos;
    lexer.expect(Token::Kind::String, "a string");
  } while (lexer.accept(','));
  lexer.expect(';');
  return forbidsUnrolling;
}

bool skipLineDirective(Lexer& lexer) {
  if (lexer.at('#')) {
    const Token word = lexer.peek();
    if (word.text != "line" && word.kind != Token::Kind::Number)
      lexer.fail("{} needs the C preprocessor: run cpp on this file first", quoted(word.text));
  } else if (!lexer.at('@') || lexer.peek().text != "@") {
    return false;
  }
  lexer.skipLine();
  return true;
}

} // namespace heddle::ptx
