// The declarations, directives and labels of a function. body_instructions.cpp has the rest.

#include "ptx/lower/body.h"

#include "ptx/lower/parameters.h"
#include "ptx/syntax/constant.h"
#include "ptx/syntax/limits.h"
#include "support/bits.h"

namespace heddle::ptx {

using ir::Space;
using ir::Value;

/// The entry of `Module::files` that names the PTX itself.
constexpr uint32_t ptxFile = 1;

Body::Body(const Outline& outline, uint32_t index, AddressedParameters& addressed)
    : outline(outline), source(outline.functions[index]),
      declaration(outline.module.functions[index]), lexer(*source.code), flow(function, lexer),
      addressed_(addressed), operands_(*this), statement_(*this, function, flow.code) {
  statement_.location.ptxFile = ptxFile;
}

ir::Function Body::read() {
  scopes_.open();
  if (declaration.isKernel) {
    for (const Lexer& variables : outline.threadDeclarations) {
      lexer = variables;
      readVariables();
    }
    lexer = *source.code;
  }
  scopes_.open();
  declareFormals();

  const size_t outside = scopes_.depth();
  do {
    statement_.location.ptxLine = lexer.token().line;
    if (lexer.at(Token::Kind::Directive)) {
      readDirective();
    } else if (lexer.at('{')) {
      scopes_.open();
      flow.openScope();
      lexer.next();
    } else if (lexer.accept('}')) {
      scopes_.close();
      flow.closeScope();
    } else if (lexer.at(Token::Kind::Word) && lexer.isFollowedBy(':')) {
      readLabelled();
    } else if (!lexer.accept(';') && !skipLineDirective(lexer)) {
      readInstruction();
    }
    checkSize();
  } while (scopes_.depth() > outside);

  if (flow.isOpen()) leave();
  flow.finish();
  if (stackPointer) {
    std::vector<ir::Instruction>& entry = function.blocks[0].instructions;
    const ir::Operation start{.op = ir::Op::FrameAddress,
                              .type = ir::Type::U32,
                              .offset = stackStart + limits::allocaBytes};
    entry.insert(entry.begin(), {start, {stackPointer}, {}, {}, entry.front().location});
  }
  return std::move(function);
}

void Body::checkSize() const {
  if (function.valueCount() > limits::values)
    lexer.failAt(statement_.location.ptxLine,
                 fmt::format("a function computes more than {} values", limits::values));
}

void Body::declareFormals() {
  beginStatement(lexer.token().line);
  const std::vector<Formal>& parameters = source.signature.parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Formal& formal = parameters[i];
    if (declaration.isKernel) {
      declare(formal.declarator.name, {.kind = Symbol::Kind::KernelParameter,
                                       .space = Space::Param,
                                       .element = formal.element,
                                       .index = declaration.kernelParameters[i].offset});
      continue;
    }
    const Symbol& symbol = declareValues(formal);
    const std::vector<Value> values = statement_.newValues(symbol.shape.count, symbol.shape.bits);
    function.parameters.insert(function.parameters.end(), values.begin(), values.end());
    storeParameter(statement_, symbol, 0, values);
  }
  endStatement();
  for (const Formal& formal : source.signature.results) results_.push_back(&declareValues(formal));
}

const Symbol& Body::declare(std::string_view name, const Symbol& symbol,
                            std::optional<uint32_t> family) {
  const Symbol* declared = scopes_.declare(name, symbol, family);
  if (!declared) lexer.fail("{} is declared twice", quoted(name));
  return *declared;
}

const Symbol& Body::declareValues(const Formal& variable) {
  const Declarator& declarator = variable.declarator;
  Symbol symbol{.kind = variable.isRegister ? Symbol::Kind::Register : Symbol::Kind::Parameter,
                .space = Space::Local,
                .element = variable.element,
                .shape = variable.shape(),
                .index = static_cast<uint32_t>(slots_.size())};
  if (variable.isRegister && !declarator.dimensions.empty())
    lexer.fail("the register {} cannot be an array", quoted(declarator.name));
  if (!variable.isRegister && variable.element.type == ir::Type::Pred)
    lexer.fail("the predicate {} must be a register", quoted(declarator.name));
  if (declarator.bytes > limits::parameterBytes)
    lexer.fail("{} takes more than {} bytes", quoted(declarator.name), limits::parameterBytes);

  if (addressed_.contains(declarator.name.data())) {
    symbol.kind = Symbol::Kind::Frame;
    symbol.index = growFrame(symbol.shape.bytes(), std::max(variable.element.alignment, 8U));
    return declare(declarator.name, symbol);
  }
  const uint64_t slots =
      slots_.size() + uint64_t{symbol.shape.count} * declarator.family.value_or(1);
  if (slots > limits::registers)
    lexer.fail("a function declares more than {} registers", limits::registers);
  slots_.resize(slots);
  const Symbol& declared = declare(declarator.name, symbol, declarator.family);
  if (variable.isRegister) return declared;

  parameterNames_[symbol.index] = declarator.name.data();
  // A word that is stored in parts would otherwise seem to be live around any loop.
  if (flow.isOpen() && !declarator.dimensions.empty())
    for (const Value word : valuesOf({&declared})) clear(word);
  checkSize();
  return declared;
}

uint32_t Body::growFrame(uint64_t bytes, uint32_t alignment) {
  const uint64_t offset = roundUp(function.frameBytes, alignment);
  if (offset + bytes > limits::frameBytes)
    lexer.fail("a function takes more than {} bytes of local memory", limits::frameBytes);
  function.frameBytes = static_cast<uint32_t>(offset + bytes);
  function.frameAlignment = std::max(function.frameAlignment, alignment);
  return static_cast<uint32_t>(offset);
}

std::string_view Body::keep(const std::string& name) {
  if (spelledNames_.size() == limits::familySize)
    lexer.fail("a function lists more than {} branch targets and numbered variables",
               limits::familySize);
  return spelledNames_.emplace_back(name);
}

void Body::readVariables() {
  const std::string_view keyword = lexer.next();
  Formal variable{.isRegister = keyword == ".reg", .element = readElementType(lexer)};
  const auto declareOne = [&] {
    if (keyword != ".local") {
      declareValues(variable);
      return;
    }
    declare(variable.declarator.name,
            {.kind = Symbol::Kind::Frame,
             .space = Space::Local,
             .element = variable.element,
             .index = growFrame(variable.declarator.bytes, variable.element.alignment)});
  };
  do {
    variable.declarator = readDeclarator(lexer, variable.element);
    if (variable.isRegister || !variable.declarator.family) {
      declareOne();
      continue;
    }
    const std::vector<std::string> names = variable.declarator.names(lexer);
    variable.declarator.family.reset();
    for (const std::string& name : names) {
      variable.declarator.name = keep(name);
      declareOne();
    }
  } while (lexer.accept(','));
  if (lexer.at('=')) lexer.fail("a {} variable cannot have an initialiser", keyword);
  lexer.expect(';');
}

Scopes::Found Body::find(std::string_view name) const {
  if (const Scopes::Found found = scopes_.find(name); found.symbol) return found;
  const auto global = outline.symbols.find(name);
  return {global == outline.symbols.end() ? nullptr : &global->second};
}

std::span<const Value> Body::valuesOf(Scopes::Found found) {
  const Shape shape = found.symbol->shape;
  const std::span values =
      std::span(slots_).subspan(found.symbol->index + found.member * shape.count, shape.count);
  if (!values.empty() && !values.front())
    for (Value& value : values) value = function.newValue(shape.bits);
  return values;
}

void Body::noteAddressTaken(const Symbol& parameter) {
  const char* name = parameterNames_.at(parameter.index);
  const std::less<> isBefore;
  if (isBefore(name, outline.text.data()) || isBefore(&outline.text.back(), name))
    statement_.fail("cannot take the address of a .param variable declared as name<N>");
  addressed_.insert(name);
}

void Body::leave() {
  std::vector<Value> values;
  for (const Symbol* result : results_) {
    const std::vector<Value> parts = loadParameter(statement_, *result, 0, result->shape);
    values.insert(values.end(), parts.begin(), parts.end());
  }
  flow.leave(declaration.isKernel ? ir::Op::Exit : ir::Op::Return, std::move(values),
             statement_.location);
}

void Body::readDirective() {
  if (nextHoisted_ < source.hoisted.size() &&
      source.hoisted[nextHoisted_].start == lexer.token().text.data()) {
    const HoistedDeclaration& hoisted = source.hoisted[nextHoisted_++];
    for (const auto& [name, symbol] : hoisted.symbols) declare(name, symbol);
    lexer = hoisted.after;
  } else if (lexer.accept(".loc")) {
    readLocation();
  } else if (lexer.at(".reg") || lexer.at(".param") || lexer.at(".local")) {
    readVariables();
  } else if (lexer.accept(".pragma")) {
    if (readPragma(lexer)) flow.forbidUnrolling();
  } else {
    lexer.fail("{} is not a directive that can stand inside a function",
               quoted(lexer.token().text));
  }
}

void Body::readLocation() {
  const auto readPlace = [this] {
    return std::array{readCount(lexer, "a file number"), readCount(lexer, "a line number"),
                      readCount(lexer, "a column number")};
  };
  const auto locate = [this](const std::array<uint64_t, 3>& place, ir::Location& location) {
    const auto file = outline.files.find(place[0]);
    location.sourceFile = file == outline.files.end() ? 0 : file->second;
    location.sourceLine = static_cast<uint32_t>(place[1]);
  };

  const std::array place = readPlace();
  ir::Location& location = statement_.location;
  locate(place, location);
  location.inlinedAt = 0;
  while (lexer.accept(',')) {
    if (lexer.accept("function_name")) {
      if (!lexer.accept(Token::Kind::Directive)) lexer.expect(Token::Kind::Word, "a label");
      readOffset(lexer);
      continue;
    }
    if (!lexer.accept("inlined_at")) lexer.expected("function_name or inlined_at");
    const std::array callPlace = readPlace();
    ir::Location call{.inlinedAt = lastInlinedAt_[callPlace]};
    locate(callPlace, call);
    uint32_t& site = inlineSites_[{call.sourceFile, call.sourceLine, call.inlinedAt}];
    if (site == 0) {
      function.inlineSites.push_back(call);
      site = static_cast<uint32_t>(function.inlineSites.size());
    }
    location.inlinedAt = site;
  }
  lastInlinedAt_[place] = location.inlinedAt;
}

void Body::readLabelled() {
  const std::string_view name = lexer.next();
  lexer.expect(':');
  if (lexer.accept(".branchtargets"))
    readBranchTargets(name);
  else if (lexer.accept(".calltargets"))
    readCallTargets(name);
  else if (lexer.accept(".callprototype"))
    readPrototype(name);
  else
    flow.defineLabel(name, statement_.location);
}

void Body::readBranchTargets(std::string_view name) {
  std::vector<Destination> destinations;
  do {
    const uint32_t line = lexer.token().line;
    for (const std::string& label : readDeclarator(lexer, {.type = ir::Type::B8}).names(lexer))
      destinations.push_back(flow.label(keep(label), line));
  } while (lexer.accept(','));
  if (destinations.empty()) lexer.fail("{} lists no labels", quoted(name));
  lexer.expect(';');
  branchTargets[name] = std::move(destinations);
}

void Body::readCallTargets(std::string_view name) {
  const Symbol* target = nullptr;
  do {
    target = find(lexer.token().text).symbol;
    if (!target || target->kind != Symbol::Kind::Function) lexer.expected("a declared function");
    lexer.next();
  } while (lexer.accept(','));
  lexer.expect(';');
  prototypes[name] = outline.functions[target->index].signature;
}

void Body::readPrototype(std::string_view name) {
  Signature& signature = prototypes[name];
  signature.results = readFormals(lexer);
  lexer.expect(Token::Kind::Word, "'_'");
  signature.parameters = readFormals(lexer);
  while (skipCallingDirective(lexer)) continue;
  lexer.expect(';');
}

} // namespace heddle::ptx
