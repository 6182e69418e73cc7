#include "ptx/lower/statement.h"

#include "ir/offset.h"
#include "ptx/lower/body.h"
#include "ptx/lower/special_registers.h"
#include "ptx/syntax/constant.h"
#include "support/bits.h"

#include <algorithm>

namespace heddle::ptx {
namespace {

using ir::Op;
using ir::Space;
using ir::Type;
using ir::Value;
using Kind = Operand::Kind;

std::string describe(const Operand& operand) {
  if (!operand.name.empty()) return quoted(operand.name);
  switch (operand.kind) {
  case Kind::Integer: return "an integer";
  case Kind::Float: return "a floating-point constant";
  case Kind::Vector: return fmt::format("a vector of {}", operand.elements.size());
  case Kind::Pair: return "a pair";
  case Kind::Address: return "an address";
  default: return "a list";
  }
}

/// Fails unless `operand` is a register without a selector or minus sign.
void checkRegister(const Statement& statement, const Operand& operand) {
  if (operand.is(Kind::Name)) statement.fail("{} is not a declared register", describe(operand));
  if (!operand.is(Kind::Register))
    statement.fail("expected a register, but found {}", describe(operand));
  if (!operand.selector.empty())
    statement.fail("{} cannot have the selector .{} here", describe(operand), operand.selector);
  if (operand.negated) statement.fail("{} cannot be negated here", describe(operand));
}

void checkWidth(const Statement& statement, const Operand& operand, unsigned bits) {
  if (bitsOf(operand.type) != bits)
    statement.fail("expected {}, but {} is a .{}",
                   bits == 1 ? "a predicate" : fmt::format("a register of {} bits", bits),
                   describe(operand), info(operand.type).name);
}

bool isWiderRegister(const Operand& operand, unsigned bits) {
  return operand.is(Kind::Register) && bits > 1 && bitsOf(operand.type) > bits;
}

bool isReference(const Operand& operand) {
  return operand.is(Kind::Symbol) && operand.symbol->element.kind != ir::Variable::Kind::Data;
}

/// Constants lie together, so any one's address supplies the bits that a short register lost.
Value widenConstantAddress(Statement& s, Value address, unsigned bits) {
  const auto& variables = s.body.outline.module.variables;
  const auto near = std::ranges::find(variables, Space::Const, &ir::Variable::space);
  if (near == variables.end()) return s.resize(address, bits);
  const Value anchor = s.compute({.op = Op::VariableAddress,
                                  .type = ir::integerType(bits),
                                  .space = Space::Const,
                                  .index = static_cast<uint32_t>(near - variables.begin())},
                                 bits, {});
  const Value distance = s.binary(Op::Sub, address, s.resize(anchor, s.function.bits(address)));
  return s.binary(Op::Add, anchor, s.resize(distance, bits, true));
}

} // namespace

bool Statement::has(std::string_view modifier) const {
  return std::ranges::find(modifiers_, modifier) != modifiers_.end();
}

bool Statement::take(std::string_view modifier) {
  for (auto candidate = modifiers_.begin(); candidate != modifiers_.end(); ++candidate) {
    if (candidate->front() != modifier.front() || *candidate != modifier) continue;
    modifiers_.erase(candidate);
    return true;
  }
  return false;
}

std::optional<unsigned> Statement::takeAny(std::initializer_list<std::string_view> modifiers) {
  for (size_t i = 0; i < modifiers_.size(); ++i) {
    const auto* found = std::ranges::find(modifiers, modifiers_[i]);
    if (found == modifiers.end()) continue;
    take(*found);
    return found - modifiers.begin();
  }
  return std::nullopt;
}

void Statement::require(std::string_view modifier) {
  if (!take(modifier)) fail("the modifier .{} is missing", modifier);
}

Type Statement::peekType() const {
  for (const std::string_view modifier : modifiers_)
    if (const Type type = typeNamed(modifier); type != Type::None) return type;
  return Type::None;
}

Type Statement::takeType(std::initializer_list<Type> allowed) {
  const Type type = peekType();
  if (type == Type::None) missing("type");
  if (allowed.size() != 0 && std::ranges::find(allowed, type) == allowed.end())
    fail("the type .{} is not allowed here", info(type).name);
  take(info(type).name);
  return type;
}

Space Statement::takeSpace() {
  const auto which = takeAny({"global", "shared", "local", "const", "param", "param::entry",
                              "param::func", "shared::cta", "shared::cluster"});
  if (!which) return Space::Generic;
  constexpr std::pair<Space, unsigned> meanings[] = {
      {Space::Global, 10}, {Space::Shared, 10}, {Space::Local, 10},
      {Space::Const, 10},  {Space::Param, 10},  {Space::Param, 10},
      {Space::Param, 10},  {Space::Shared, 30}, {Space::Cluster, 90}};
  needs(meanings[*which].second);
  return meanings[*which].first;
}

std::optional<ir::Order> Statement::takeOrder() {
  using enum ir::Order;
  if (take("volatile")) return Volatile;
  const auto order = take<ir::Order>({{"weak", Weak},
                                      {"relaxed", Relaxed},
                                      {"acquire", Acquire},
                                      {"release", Release},
                                      {"acq_rel", AcquireRelease},
                                      {"sc", Sequential}});
  if (order) needs(70);
  return order;
}

std::optional<ir::Scope> Statement::takeScope() {
  using enum ir::Scope;
  const auto scope =
      take<ir::Scope>({{"cta", Block}, {"cluster", Cluster}, {"gpu", Gpu}, {"sys", System}});
  if (scope) needs(scope == Cluster ? 90 : 60);
  return scope;
}

unsigned Statement::takeVector() {
  const auto which = takeAny({"v2", "v4", "v8"});
  return which ? 2U << *which : 1;
}

const Operand& Statement::operand(size_t index) {
  if (index >= operands_.size())
    fail("expected at least {} operands, but found {}", index + 1, operands_.size());
  operandsTaken_ = std::max(operandsTaken_, index + 1);
  return operands_[index];
}

std::span<const Operand> Statement::parts(const Operand& operand, size_t count) const {
  if (operand.parts().size() != count)
    fail("expected {}, but found {}",
         count == 1 ? "one value" : fmt::format("a vector of {}", count), describe(operand));
  return operand.parts();
}

std::pair<const Operand&, const Operand&> Statement::pair(const Operand& operand) {
  static constexpr Operand sink;
  if (operand.is(Kind::Pair)) return {operand.elements[0], operand.elements[1]};
  return {operand, sink};
}

Operand Statement::bare(Operand operand) {
  if (operand.is(Kind::Register)) operand.selector = {};
  operand.negated = false;
  return operand;
}

Value Statement::read(const Operand& operand, Type type) {
  const unsigned bits = bitsOf(type);
  if (bits > 64 || (bits > 1 && bits < 8))
    fail("the type .{} is not allowed here", info(type).name);
  if ((operand.inverted && bits != 1) || (operand.negated && !operand.is(Kind::Register)))
    fail("{} cannot be negated here", describe(operand));
  Value value;
  if (operand.is(Kind::Integer) || operand.is(Kind::Float)) {
    const std::optional<uint64_t> contents = Constant{operand.type, operand.bits}.as(type);
    if (!contents) fail("{} cannot stand for a .{}", describe(operand), info(type).name);
    return constant(bits, *contents);
  }
  if (operand.is(Kind::Name)) {
    value = readSpecialRegister(*this, operand);
    if ((bits == 1) != (function.bits(value) == 1))
      fail("{} cannot stand for a .{}", describe(operand), info(type).name);
    value = resize(value, bits);
  } else if (operand.is(Kind::Symbol)) {
    if (bits < 16 || isFloat(type)) fail("an address cannot stand for a .{}", info(type).name);
    value = isReference(operand)
                ? binary(Op::Or, handle(operand), referenceTag(operand.symbol->element.kind))
                : addressOf(*this, *operand.symbol);
    value = resize(value, bits);
  } else {
    checkRegister(*this, operand);
    checkWidth(*this, operand, bits);
    value = operand.value;
  }
  if (operand.bits != 0) {
    if (bits == 1 || isFloat(type)) fail("an offset cannot be added to a .{}", info(type).name);
    value = binary(Op::Add, value, operand.bits);
  }
  return operand.inverted ? invert(value) : value;
}

Value Statement::readLow(const Operand& operand, Type type) {
  if (!isWiderRegister(operand, bitsOf(type))) return read(operand, type);
  return resize(read(operand, operand.type), bitsOf(type));
}

std::vector<Value> Statement::readVector(const Operand& operand, Type type, size_t count) {
  std::vector<Value> values;
  values.reserve(count);
  for (const Operand& part : parts(operand, count)) values.push_back(read(part, type));
  return values;
}

uint64_t Statement::immediate(const Operand& operand) const {
  if (!operand.is(Kind::Integer))
    fail("expected an integer constant, but found {}", describe(operand));
  return operand.bits;
}

Address Statement::address(const Operand& operand, Space space) {
  if (!operand.is(Kind::Address) || operand.elements.size() != 1)
    fail("expected an address in brackets, but found {}", describe(operand));
  if (space == Space::Generic) needsUnlessRetargeted(*this, 20);
  const unsigned bits = addressBits(*this, space);
  const Operand& base = operand.elements.front();
  const int64_t offset = signExtend(base.bits, bits);
  const auto from = [&](Value start) {
    return ir::isOffset(offset) ? Address{start, offset} : Address{binary(Op::Add, start, offset)};
  };
  if (base.inverted || base.negated) fail("{} cannot be negated here", describe(base));
  if (base.is(Kind::Integer)) return {constant(bits, base.bits)};
  if (!base.is(Kind::Symbol)) {
    checkRegister(*this, base);
    if (bitsOf(base.type) < 16 || isFloat(base.type))
      fail("{} is a .{}, which cannot hold an address", describe(base), info(base.type).name);
    if (body.pointerBits == 0 && (space == Space::Global || space == Space::Generic))
      body.pointerBits = bitsOf(base.type);
    if (space == Space::Const && bitsOf(base.type) < bits)
      return from(widenConstantAddress(*this, base.value, bits));
    return from(resize(base.value, bits));
  }

  const Symbol& symbol = *base.symbol;
  if (symbol.kind == Symbol::Kind::Function ||
      (space != Space::Generic && !holds(space, symbol.space)))
    fail("{} is not a variable in this state space", describe(base));
  Value value = addressOf(*this, symbol);
  if (operand.value) {
    const Value index = resize(operand.value, function.bits(value), true);
    value = binary(Op::Add, value, binary(Op::Mul, index, symbol.element.bytes()));
  }
  return from(space == Space::Generic ? toGeneric(*this, value, symbol.space) : value);
}

Value Statement::handle(const Operand& operand) {
  if (!operand.is(Kind::Symbol)) return read(operand, Type::U64);
  if (!isReference(operand))
    fail("{} is not a texture, sampler or surface reference", describe(operand));
  const Space space = operand.symbol->space;
  return compute(
      {.op = Op::Load,
       .type = Type::U64,
       .space = space,
       .cache = space == Space::Global ? ir::CacheHint::ReadOnly : ir::CacheHint::Default},
      64, {addressOf(*this, *operand.symbol)});
}

void Statement::write(const Operand& operand, Value value) {
  if (operand.is(Kind::Sink)) return;
  checkRegister(*this, operand);
  if (operand.inverted || operand.bits != 0) fail("a destination must be a plain register");
  checkWidth(*this, operand, function.bits(value));
  assign(operand.value, value);
}

void Statement::writeExtended(const Operand& operand, Value value, Type type) {
  if (isWiderRegister(operand, function.bits(value)))
    value = resize(value, bitsOf(operand.type), isSigned(type));
  write(operand, value);
}

void Statement::writeVector(const Operand& operand, std::span<const Value> values) {
  const std::span<const Operand> destinations = parts(operand, values.size());
  for (size_t i = 0; i < values.size(); ++i) write(destinations[i], values[i]);
}

std::vector<Value> Statement::newValues(size_t count, unsigned bits) {
  std::vector<Value> values(count);
  for (Value& value : values) value = function.newValue(bits);
  return values;
}

Value Statement::carry() {
  if (!body.carry) body.carry = function.newValue(1);
  return body.carry;
}

void Statement::writeCarry(Value value) { assign(carry(), value); }

unsigned Statement::target() const { return body.source.target.version; }
unsigned Statement::version() const { return body.outline.version; }

void Statement::unsupported() const { fail("this form is not supported"); }

void Statement::missing(std::string_view what) const {
  if (modifiers_.empty()) fail("the {} is missing", what);
  fail("the {} is missing, unknown or unsupported", what);
}

void Statement::failWith(const std::string& cause) const {
  // The outermost call site is the one in the user's own code.
  ir::Location origin = location;
  while (origin.inlinedAt != 0) origin = function.inlineSites[origin.inlinedAt - 1];
  std::string message = fmt::format("{}: {}", quoted(spelling_), cause);
  if (origin.sourceFile != 0)
    message += fmt::format(" (from {}:{})", body.outline.module.files[origin.sourceFile],
                           origin.sourceLine);
  body.lexer.failAt(location.ptxLine, message);
}

unsigned addressBits(const Statement& statement, Space space) {
  return isNarrow(space) ? 32 : statement.body.outline.module.addressBits;
}

Value addressOf(Statement& statement, const Symbol& symbol) {
  const unsigned bits = addressBits(statement, symbol.space);
  ir::Operation operation{.type = ir::integerType(bits)};
  switch (symbol.kind) {
  case Symbol::Kind::Function:
    statement.needs(statement.body.outline.module.functions[symbol.index].isKernel ? 35 : 10);
    operation.op = Op::FunctionAddress;
    operation.index = symbol.index;
    break;
  case Symbol::Kind::Variable:
    operation.op = Op::VariableAddress;
    operation.space = symbol.space;
    operation.index = symbol.index;
    break;
  case Symbol::Kind::Frame:
    operation.op = Op::FrameAddress;
    operation.offset = symbol.index;
    break;
  case Symbol::Kind::KernelParameter: return statement.constant(bits, symbol.index);
  default:
    // The function will be read again, with this variable in its frame.
    statement.body.noteAddressTaken(symbol);
    return statement.constant(bits, 0);
  }
  return statement.compute(operation, bits, {});
}

Value toGeneric(Statement& statement, Value address, Space space) {
  const unsigned bits = addressBits(statement, Space::Generic);
  return statement.compute({.op = Op::ToGeneric, .type = ir::integerType(bits), .space = space},
                           bits, {address});
}

Value toCluster(Statement& statement, Value generic) {
  return statement.compute({.op = Op::FromGeneric, .type = Type::U32, .space = Space::Cluster}, 32,
                           {statement.resize(generic, addressBits(statement, Space::Generic))});
}

Value wholeAddress(Statement& statement, size_t operand, Space space) {
  const auto [base, offset] = statement.address(statement.operand(operand), space);
  return offset == 0 ? base : statement.binary(Op::Add, base, offset);
}

Value placeAccess(Statement& statement, const Operand& operand, ir::Operation& access) {
  const Address address = statement.address(operand, access.space);
  if (access.space != Space::Cluster) {
    access.offset = address.offset;
    return address.base;
  }
  access.space = Space::Generic;
  return toGeneric(statement, statement.binary(Op::Add, address.base, address.offset),
                   Space::Cluster);
}

} // namespace heddle::ptx
