#include "ptx/syntax/initialiser.h"

#include "ptx/syntax/constant.h"
#include "ptx/syntax/limits.h"
#include "support/bits.h"

#include <bit>
#include <span>

namespace heddle::ptx {
namespace {

struct InitialiserReader {
  Lexer& lexer;
  const ElementType& element;
  const SymbolLookup& lookup;
  uint64_t room;
  ir::Variable& variable;

  /// Reads an object of the shape `dimensions`, and returns the bytes that its items span.
  uint64_t readObject(std::span<const uint64_t> dimensions, uint64_t start) {
    if (dimensions.empty()) {
      readScalar(start);
      return bytesOf(element.type);
    }
    lexer.expect('{');
    // Old compilers list all the scalars of an array of arrays in one pair of braces.
    const auto inner = dimensions.subspan(lexer.at('{') ? 1 : dimensions.size());
    const uint64_t stride = sizeOf(inner);
    const uint64_t size = dimensions[0] ? sizeOf(dimensions) : limits::variableBytes;
    uint64_t used = 0;
    if (lexer.accept('}')) return used;
    do {
      if (used + stride > size) lexer.fail("too many values for {}", quoted(variable.name));
      readObject(inner, start + used);
      used += stride;
    } while (lexer.accept(','));
    lexer.expect('}');
    return roundUp(used, sizeOf(dimensions.subspan(1)));
  }

  uint64_t sizeOf(std::span<const uint64_t> dimensions) const {
    uint64_t bytes = bytesOf(element.type);
    for (const uint64_t extent : dimensions) bytes *= extent;
    return bytes;
  }

  void readScalar(uint64_t offset) {
    const unsigned bytes = bytesOf(element.type);
    if (offset + bytes > room)
      lexer.fail("the initialisers take more than {} bytes", limits::initialiserBytes);
    variable.contents.resize(offset + bytes);
    uint64_t bits = 0;
    if (atMask()) {
      const uint64_t mask = readCount(lexer, "a mask", UINT64_MAX);
      const auto shift = static_cast<uint8_t>(std::countr_zero(mask));
      if (mask == 0 || shift % 8 != 0 || mask >> shift != 0xff)
        lexer.fail("a mask must select one whole byte");
      lexer.expect('(');
      if (atAddress())
        readAddress({.offset = offset, .bytes = 1, .shift = shift});
      else
        bits = (readInteger(lexer) & mask) >> shift;
      lexer.expect(')');
    } else if (atAddress()) {
      if (bytes != 4 && bytes != 8) lexer.fail("an address needs a 32-bit or 64-bit variable");
      readAddress({.offset = offset, .bytes = static_cast<uint8_t>(bytes)});
    } else {
      const std::optional<uint64_t> value = readConstant(lexer).as(element.type);
      if (!value) lexer.fail("this constant cannot initialise a .{}", info(element.type).name);
      bits = *value;
    }
    for (unsigned i = 0; i < std::min(bytes, 8U); ++i)
      variable.contents[offset + i] = static_cast<uint8_t>(bits >> 8 * i);
  }

  bool atMask() const {
    const std::string_view text = lexer.token().text;
    return lexer.at(Token::Kind::Number) && text.size() > 2 && lexer.peek().text == "(";
  }

  bool atAddress() const { return lexer.at(Token::Kind::Word) && !lexer.at("WARP_SZ"); }

  /// Global and constant addresses are generic already, so generic() changes nothing.
  void readAddress(ir::Relocation relocation) {
    const bool isWrapped = lexer.at("generic") && lexer.peek().text == "(";
    if (isWrapped) {
      lexer.next();
      lexer.next();
    }
    const std::string_view name = lexer.expect(Token::Kind::Word, "a name");
    const Symbol* symbol = lookup(name);
    if (!symbol) lexer.fail("{} is not declared", quoted(name));
    if (symbol->space == ir::Space::Shared)
      lexer.fail("the address of the shared variable {} is not a constant", quoted(name));
    if (isWrapped) lexer.expect(')');
    relocation.isFunction = symbol->kind == Symbol::Kind::Function;
    relocation.index = symbol->index;
    relocation.addend = static_cast<int64_t>(readOffset(lexer));
    variable.relocations.push_back(relocation);
  }
};

} // namespace

void readInitialiser(Lexer& lexer, const ElementType& element, const Declarator& declarator,
                     const SymbolLookup& lookup, uint64_t room, ir::Variable& variable) {
  if (element.kind != ir::Variable::Kind::Data)
    lexer.fail("initialisers of texture, sampler and surface references are not supported");
  std::vector<uint64_t> dimensions = declarator.dimensions;
  if (element.lanes > 1) dimensions.push_back(element.lanes);
  // Old compilers put braces around a scalar too.
  if (dimensions.empty() && lexer.at('{')) dimensions.push_back(1);
  const uint64_t bytes =
      InitialiserReader{lexer, element, lookup, room, variable}.readObject(dimensions, 0);
  variable.bytes = std::max(variable.bytes, bytes);
}

} // namespace heddle::ptx
