#include "ptx/lower/operand_reader.h"

#include "ptx/lower/body.h"
#include "ptx/lower/special_registers.h"
#include "ptx/syntax/constant.h"

namespace heddle::ptx {
namespace {

using Kind = Operand::Kind;

bool isName(const Token& token) {
  return token.kind == Token::Kind::Word && token.text != "WARP_SZ";
}

} // namespace

std::vector<Operand>& OperandReader::newList() {
  if (listsUsed_ == lists_.size()) lists_.emplace_back();
  std::vector<Operand>& list = lists_[listsUsed_++];
  list.clear();
  return list;
}

std::span<const Operand> OperandReader::read(const Statement& statement) {
  listsUsed_ = 0;
  isCall_ = statement.opcode() == "call";
  return readGroup(Kind::List, ';', 0).elements;
}

Operand OperandReader::readGroup(Kind kind, char closer, unsigned depth) {
  // The deepest is a vector in an address, or in the list of a call.
  if (depth > 2) body_.lexer.fail("operands nest too deeply");
  std::vector<Operand>& elements = newList();
  if (kind != Kind::List || !body_.lexer.at(closer)) {
    do elements.push_back(readOperand(depth));
    while (body_.lexer.accept(','));
  }
  body_.lexer.expect(closer);
  return {.kind = kind, .elements = elements};
}

Operand OperandReader::readOperand(unsigned depth) {
  Lexer& lexer = body_.lexer;
  Operand operand;
  if (isName(lexer.token())) {
    operand = readNamed();
  } else if (lexer.accept('[')) {
    operand = readGroup(Kind::Address, ']', depth + 1);
    lexer.accept(".unified"); // One address space serves every device already.
  } else if (lexer.accept('{')) {
    operand = readGroup(Kind::Vector, '}', depth + 1);
  } else if (isCall_ && depth == 0 && lexer.accept('(')) {
    operand = readGroup(Kind::List, ')', depth + 1);
  } else if ((lexer.at('!') || lexer.at('-')) && isName(lexer.peek())) {
    const bool isInverted = lexer.next() == "!";
    operand = readNamed();
    (isInverted ? operand.inverted : operand.negated) = true;
  } else {
    if (lexer.at(';') || lexer.at(',') || lexer.at('}')) lexer.expected("an operand");
    const Constant constant = readConstant(lexer);
    return {.kind = isFloat(constant.type) ? Kind::Float : Kind::Integer,
            .type = constant.type,
            .bits = constant.bits};
  }
  if (!lexer.accept('|')) return operand;
  if (!isName(lexer.token())) lexer.expected("a predicate");
  std::vector<Operand>& sides = newList();
  sides = {operand, readNamed()};
  return {.kind = Kind::Pair, .elements = sides};
}

Operand OperandReader::readNamed() {
  Lexer& lexer = body_.lexer;
  const std::string_view name = lexer.next();
  if (name == "_") return {.kind = Kind::Sink, .name = name};
  const Scopes::Found found = body_.find(name);
  if (!found.symbol) {
    Operand operand{.kind = Kind::Name, .name = name};
    if (lexer.at(Token::Kind::Directive)) operand.selector = lexer.next().substr(1);
    if (!operand.selector.empty() || !isSpecialVector(name)) return operand;
    std::vector<Operand>& lanes = newList();
    for (const char* axis : {"x", "y", "z", "w"})
      lanes.push_back({.kind = Kind::Name, .name = name, .selector = axis});
    return {.kind = Kind::Vector, .name = name, .elements = lanes};
  }

  Operand operand = found.symbol->kind == Symbol::Kind::Register
                        ? readRegister(name, found)
                        : Operand{.kind = Kind::Symbol, .symbol = found.symbol, .name = name};
  if (operand.is(Kind::Symbol) && lexer.accept('[')) return readIndexed(operand);
  if (!operand.is(Kind::Vector)) operand.bits = readOffset(lexer);
  return operand;
}

Operand OperandReader::readRegister(std::string_view name, Scopes::Found found) {
  Lexer& lexer = body_.lexer;
  const std::span<const ir::Value> values = body_.valuesOf(found);
  const ir::Type type = found.symbol->element.type;
  const auto part = [&](size_t index) {
    return Operand{.kind = Kind::Register,
                   .type = type == ir::Type::B128 ? ir::Type::B64 : type,
                   .value = values[index],
                   .name = name};
  };

  size_t lane = 0;
  if (values.size() > 1) {
    if (!lexer.at(Token::Kind::Directive)) {
      std::vector<Operand>& lanes = newList();
      for (size_t i = 0; i < values.size(); ++i) lanes.push_back(part(i));
      return {.kind = Kind::Vector, .type = type, .name = name, .elements = lanes};
    }
    const std::string_view selector = lexer.next();
    lane = std::string_view("xyzwrgba").find(selector[1]);
    if (selector.size() != 2 || lane >= 8 || lane % 4 >= found.symbol->element.lanes ||
        type == ir::Type::B128)
      lexer.fail("{} has no element {}", quoted(name), quoted(selector));
  }
  Operand operand = part(lane % 4);
  if (lexer.at(Token::Kind::Directive)) operand.selector = lexer.next().substr(1);
  return operand;
}

/// array[index] is an address, whose `value` is the index register if there is one.
Operand OperandReader::readIndexed(Operand array) {
  Lexer& lexer = body_.lexer;
  Operand address{.kind = Kind::Address, .name = array.name};
  if (isName(lexer.token())) {
    const Scopes::Found found = body_.find(lexer.token().text);
    if (!found.symbol || found.symbol->kind != Symbol::Kind::Register)
      lexer.expected("a register or a constant");
    address.value = readRegister(lexer.next(), found).parts().front().value;
    array.bits = readOffset(lexer);
  } else {
    array.bits = readInteger(lexer);
  }
  lexer.expect(']');
  array.bits *= array.symbol->element.bytes();
  address.elements = newList() = {array};
  return address;
}

} // namespace heddle::ptx
