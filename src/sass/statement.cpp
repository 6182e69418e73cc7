#include "sass/statement.h"

#include "support/error.h"
#include "support/text.h"

#include <algorithm>

namespace heddle::sass {

using assembler::File;
using assembler::Register;
using ir::Op;

namespace {

bool isPredicate(File file) { return file == File::Predicate || file == File::UniformPredicate; }

bool removePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// The number of a label depends on which other sections were listed, so this gives its offset.
std::string textWithOffsets(const Line& line, const Listing& listing) {
  std::string text(line.text);
  for (size_t at = 0; (at = text.find(".L_", at)) != std::string::npos;) {
    const size_t size = std::min(text.find_first_of(",)\"@ ", at), text.size()) - at;
    const uint32_t address = listing.addressOf(std::string_view(text).substr(at, size), line);
    text.replace(at, size, fmt::format("{:#x}", address - (line.address - line.offset)));
  }
  return text;
}

/// Counts and offsets are fields of at most a word, so sums and multiples of them cannot overflow.
std::optional<int64_t> parseField(std::string_view text) {
  const std::optional<int64_t> value = parseInteger(text);
  if (value && (*value < INT32_MIN || *value > UINT32_MAX)) fail("{} is out of range", text);
  return value;
}

const Handler* findHandler(std::string_view opcode) {
  static const auto handlers = [] {
    auto* all = new std::map<std::string_view, const Handler*>; // It outlasts launches at exit.
    for (const auto family :
         {integerHandlers(), floatHandlers(), memoryHandlers(), asyncHandlers(), controlHandlers(),
          warpHandlers(), specialHandlers(), matrixHandlers(), textureHandlers()})
      for (const Handler& handler : family) all->emplace(handler.opcode, &handler);
    return all;
  }();
  if (const auto found = handlers->find(opcode); found != handlers->end()) return found->second;
  return opcode.starts_with('U') ? findHandler(opcode.substr(1)) : nullptr;
}

} // namespace

void handle(Statement& s) {
  const Handler* handler = findHandler(s.line.opcode());
  if (!handler) fail("the instruction is unknown");
  s.instruction.opClass = handler->opClass;
  handler->lift(s);
  s.finish();
}

Token::Token(std::string_view text) : name(text) {
  // The sign of a number is part of it.
  const size_t start = text.find_first_not_of("-~!|");
  if (start == std::string_view::npos ||
      std::string_view("RUPc").find(text[start]) == std::string_view::npos)
    return;
  const std::string_view signs = text.substr(0, start);
  negated = signs.find('-') != std::string_view::npos;
  inverted = signs.find_first_of("~!") != std::string_view::npos;
  absolute = signs.ends_with('|');
  const size_t end = std::min(text.find_first_of(".|", start), text.size());
  name = text.substr(start, end - start);
  for (std::string_view piece : split(text.substr(end), '.')) {
    if (piece.ends_with('|')) piece.remove_suffix(1);
    if (piece == "reuse")
      reused = true;
    else if (!piece.empty())
      suffix = piece;
  }
}

std::optional<Register> Token::asRegister() const {
  std::string_view rest = name;
  const bool isUniform = removePrefix(rest, "U");
  File file = isUniform ? File::Uniform : File::General;
  if (removePrefix(rest, "P"))
    file = isUniform ? File::UniformPredicate : File::Predicate;
  else if (!removePrefix(rest, "R"))
    return std::nullopt;
  if (rest == "Z" || rest == "T") return Register{file, Register::zero};
  const std::optional<int64_t> index = parseInteger(rest);
  return index ? std::optional(Register{file, static_cast<uint32_t>(*index)}) : std::nullopt;
}

Statement::Statement(const Line& line, const Setting& setting)
    : line(line), setting(setting), modifiers_(split(line.mnemonic, '.')) {
  if (!modifiers_.empty()) modifiers_.erase(modifiers_.begin());
  instruction.mnemonic = line.mnemonic;
  instruction.text = textWithOffsets(line, setting.listing);
  instruction.control = line.control;
  instruction.location = line.location;
  if (line.guard.empty() || line.guard == "PT" || line.guard == "UPT") return;
  // A guard of !PT becomes the register that reads as zero.
  const Token guard(line.guard);
  instruction.guard = guard.asRegister();
  if (!instruction.guard) unknownForm();
  instruction.negatesGuard = guard.inverted && instruction.guard->index != Register::zero;
}

void Statement::finish() const {
  if (!modifiers_.empty()) fail("the modifier .{} is unknown", modifiers_.front());
  if (remaining() != 0) fail("the operand {} is unexpected", peek());
}

void Statement::unknownForm() { fail("this form of it is unknown"); }

bool Statement::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

void Statement::allow(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) take(modifier);
}

std::string_view Statement::word() {
  if (remaining() == 0) fail("an operand is missing");
  return line.operands[next_++];
}

bool Statement::atPredicate() const {
  const std::optional<Register> name = Token(peek()).asRegister();
  return name && isPredicate(name->file);
}

int64_t Statement::number() {
  const std::string_view text = word();
  const std::optional<int64_t> value = parseField(text);
  if (!value) fail("{} is not a number", text);
  return *value;
}

Value Statement::read(Register name, unsigned bits) {
  if (name.index == Register::zero) return immediate(isPredicate(name.file) ? 1 : 0, bits);
  const Value value{Value::Kind::Source, static_cast<uint8_t>(bits), instruction.sources.size()};
  instruction.sources.push_back(name);
  if (bits == 64) instruction.sources.push_back({name.file, name.index + 1});
  return value;
}

Value Statement::read(const Token& token, unsigned bits, unsigned skippedWords) {
  if (std::optional<Register> name = token.asRegister()) {
    if (isPredicate(name->file) != (bits == 1)) unknownForm();
    if (name->index != Register::zero) name->index += skippedWords;
    const Value value = read(*name, bits);
    if (token.reused && value.kind == Value::Kind::Source && value.value < 8)
      instruction.control.reuseMask |= (bits == 64 ? 3 : 1) << value.value;
    return value;
  }
  if (token.name.starts_with("c[")) return readConstant(*this, token.name, bits, 4 * skippedWords);
  if (token.name.starts_with("32@")) return readRelocation(*this, token.name);
  const std::optional<int64_t> value = parseInteger(token.name);
  if (!value) fail("the operand {} is unknown", token.name);
  return immediate(*value, bits);
}

Term Statement::term(unsigned bits) {
  const Token operand = token();
  if (operand.absolute || !operand.suffix.empty()) unknownForm();
  return {read(operand, bits), operand.negated, operand.inverted};
}

Value Statement::resolve(const Term& term) {
  if (term.negated) return binary(Op::Sub, immediate(0, term.value.bits), term.value);
  return term.inverted ? invert(term.value) : term.value;
}

Value Statement::predicate() { return integer(1); }

Value Statement::takeGuard() {
  const Token guard(line.guard.empty() ? "PT" : line.guard);
  instruction.guard.reset();
  instruction.negatesGuard = false;
  return resolve({read(guard, 1), false, guard.inverted});
}

Values Statement::vector(unsigned count, unsigned bits) {
  const Token first = token();
  if (first.negated || first.absolute || first.inverted) unknownForm();
  Values values;
  for (unsigned index = 0; index < count; ++index)
    values.push_back(read(first, bits, bits == 64 ? 2 * index : index));
  return values;
}

Statement::Address Statement::sum(std::string_view terms, unsigned bits) {
  Address address{immediate(0, bits)};
  for (const std::string_view text : split(terms, '+')) {
    if (const std::optional<int64_t> offset = parseField(text)) {
      address.offset += *offset;
      continue;
    }
    const Token token(text);
    Value value = resize(read(token, token.suffix == "U32" ? 32 : bits), bits);
    if (token.suffix.starts_with('X'))
      value = binary(Op::Mul, value, read(Token(token.suffix.substr(1)), bits));
    else if (!token.suffix.empty() && token.suffix != "U32" && token.suffix != "64")
      unknownForm();
    address.base = binary(Op::Add, address.base, value);
  }
  return address;
}

Statement::Address Statement::address(ir::Space space) {
  // A descriptor before it holds only a cache policy.
  const std::string_view text = word();
  if (!text.ends_with(']') || text.find('[') == std::string_view::npos)
    fail("{} is not an address", text);
  const bool isWide = space == ir::Space::Global || space == ir::Space::Generic;
  if (isWide && !take("E")) unknownForm();
  Address address = sum(between(text.substr(text.rfind('[')), "[", "]"), isWide ? 64 : 32);
  if (space == ir::Space::Shared) address.base = binary(Op::Add, address.base, sharedOrigin(*this));
  return address;
}

Value Statement::flatAddress(ir::Space space) {
  const auto [base, offset] = address(space);
  return binary(Op::Add, base, immediate(offset, base.bits));
}

void Statement::write(Register name, Value value) {
  if (name.index == Register::zero) return;
  const Value result{Value::Kind::Result, value.bits, instruction.results.size()};
  instruction.results.push_back(name);
  if (value.bits == 64) instruction.results.push_back({name.file, name.index + 1});
  instruction.steps.push_back(
      {{.op = Op::Move, .type = ir::integerType(value.bits)}, {result}, {value}});
}

void Statement::write(const Token& target, Value value, unsigned skippedWords) {
  const std::optional<Register> name = target.asRegister();
  if (!name || isPredicate(name->file) != (value.bits == 1)) unknownForm();
  if (name->index != Register::zero) write(Register{name->file, name->index + skippedWords}, value);
}

void Statement::write(const Token& target, const Values& values) {
  for (unsigned index = 0; index < values.size(); ++index)
    write(target, values[index], values[index].bits == 64 ? 2 * index : index);
}

Values Statement::emit(const ir::Operation& operation, const std::vector<uint8_t>& resultBits,
                       Values sources) {
  Values results;
  for (const uint8_t bits : resultBits) results.push_back({Value::Kind::Temporary, bits, wires_++});
  instruction.steps.push_back({operation, results, std::move(sources)});
  return results;
}

Value Statement::compute(const ir::Operation& operation, unsigned bits, Values sources) {
  return emit(operation, {static_cast<uint8_t>(bits)}, std::move(sources))[0];
}

Value Statement::binary(Op op, Value a, Value b, bool isSigned) {
  if (op == Op::Add && (isZero(a) || isZero(b))) return isZero(a) ? b : a;
  return compute({.op = op, .type = ir::integerType(a.bits, isSigned)}, a.bits, {a, b});
}

Value Statement::compare(ir::Comparison comparison, Value a, Value b, bool isSigned) {
  const ir::Type type = ir::integerType(a.bits, isSigned);
  return compute({.op = Op::Compare, .type = type, .mode = ir::asMode(comparison)}, 1, {a, b});
}

Value Statement::select(Value predicate, Value a, Value b) {
  if (predicate.kind == Value::Kind::Immediate) return isZero(predicate) ? b : a;
  return compute({.op = Op::Select, .type = ir::integerType(a.bits)}, a.bits, {predicate, a, b});
}

Value Statement::invert(Value a) {
  if (a.kind == Value::Kind::Immediate) return immediate(~a.value, a.bits);
  return binary(Op::Xor, a, immediate(~0ULL, a.bits));
}

Value Statement::resize(Value a, unsigned bits, bool isSigned) {
  if (a.bits == bits) return a;
  return compute({.op = Op::Resize,
                  .type = ir::integerType(bits, isSigned),
                  .sourceType = ir::integerType(a.bits, isSigned)},
                 bits, {a});
}

Value Statement::pack(Value low, Value high) {
  const unsigned bits = 2 * low.bits;
  return compute({.op = Op::Pack, .type = ir::integerType(bits)}, bits, {low, high});
}

Value Statement::part(Value whole, unsigned bits, unsigned index) {
  if (whole.bits == bits) return whole;
  if (index >= whole.bits / bits) unknownForm();
  return emit({.op = Op::Unpack, .type = ir::integerType(whole.bits)},
              std::vector<uint8_t>(whole.bits / bits, bits), {whole})[index];
}

Value Statement::special(ir::SpecialRegister which, uint32_t index) {
  const unsigned bits = which == ir::SpecialRegister::GridId ? 64 : 32;
  return compute(
      {.op = Op::Special, .type = ir::integerType(bits), .mode = ir::asMode(which), .index = index},
      bits, {});
}

} // namespace heddle::sass
