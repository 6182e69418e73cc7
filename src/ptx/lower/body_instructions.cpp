// What is done around the handler of each instruction.

#include "ptx/lower/body.h"
#include "ptx/lower/handlers.h"

#include <algorithm>

namespace heddle::ptx {

using ir::Instruction;
using ir::Op;
using ir::Value;

void Body::beginStatement(uint32_t line) {
  Statement& statement = statement_;
  statement.location.ptxLine = line;
  statement.modifiers_.clear();
  statement.writes_.clear();
  statement.operandsTaken_ = statement.needed_ = statement.specific_ = 0;
  if (!flow.isOpen()) flow.open(function.newBlock(), statement.location);
  firstInstruction_ = flow.code.size();
}

void Body::readGuard() {
  if (!lexer.accept('@')) return;
  const bool isInverted = lexer.accept('!');
  const Scopes::Found found = find(lexer.token().text);
  if (!found.symbol || found.symbol->kind != Symbol::Kind::Register ||
      found.symbol->shape != Shape{1, 1})
    lexer.expected("a predicate register");
  lexer.next();
  guard_ = valuesOf(found).front();
  if (isInverted) guard_ = statement_.invert(guard_);
}

void Body::readInstruction() {
  Statement& statement = statement_;
  const bool isInlineAsm = lexer.inInlineAsm();
  beginStatement(lexer.token().line);
  readGuard();
  statement.spelling_ = statement.opcode_ = lexer.expect(Token::Kind::Word, "an instruction");
  while (lexer.at(Token::Kind::Directive)) {
    const std::string_view modifier = lexer.next();
    statement.modifiers_.push_back(modifier.substr(1));
    statement.spelling_ = {statement.opcode_.data(), modifier.data() + modifier.size()};
    if (modifier == ".const" && lexer.at('[') && lexer.peek().kind == Token::Kind::Number)
      skipConstantBank(lexer);
  }
  const Handler* handler = findHandler(statement);
  if (!handler) statement.fail("unknown or unsupported instruction");
  statement.operands_ = operands_.read(statement);

  handler->lower(statement);
  if (!statement.modifiers_.empty())
    statement.fail("the modifier .{} is unknown, unsupported or out of place",
                   statement.modifiers_.front());
  if (statement.operandsTaken_ < statement.operands_.size())
    statement.fail("expected {} operands, but found {}", statement.operandsTaken_,
                   statement.operands_.size());
  checkTarget(std::max(handler->target, statement.needed_), isInlineAsm);
  endStatement();
}

void Body::checkTarget(unsigned lowest, bool isInlineAsm) const {
  const Target target = source.target;
  const unsigned specific = statement_.specific_;
  if (specific != 0 && (target.version != specific || !target.isSpecific))
    statement_.fail("{}", shortfall({specific, true}, target));
  // 1.3 adds only doubles, which are demoted below it.
  if (lowest <= target.version || lowest == 13) return;

  // Outside an asm statement, plain computation is the compiler's choice of how to do what the
  // source says, and every back end can expand it.
  const bool isComputation =
      flow.isOpen() && firstInstruction_ < flow.code.size() &&
      std::all_of(
          flow.code.begin() + static_cast<ptrdiff_t>(firstInstruction_), flow.code.end(),
          [](const Instruction& instruction) { return isPure(instruction.op); });
  if (outline.isRetargeted && isComputation && !isInlineAsm) return;
  statement_.fail("{}", shortfall({lowest}, target));
}

void Body::branchOnGuard() {
  if (!guard_) return;
  const ir::BlockId guarded = function.newBlock();
  afterGuard_ = function.newBlock();
  flow.branch(takeGuard(), {guarded}, {afterGuard_}, statement_.location);
  flow.open(guarded, statement_.location);
  firstInstruction_ = 0;
}

/// Puts the guard on each effect, and on the last instruction if that writes registers.
void Body::applyGuard(bool lastWritesRegisters) {
  const auto first = flow.code.begin() + static_cast<ptrdiff_t>(firstInstruction_);
  std::vector<Instruction> instructions(std::make_move_iterator(first),
                                        std::make_move_iterator(flow.code.end()));
  flow.code.erase(first, flow.code.end());
  for (Instruction& instruction : instructions) {
    const bool writesRegisters = lastWritesRegisters && &instruction == &instructions.back();
    if (writesRegisters || !isPure(instruction.op))
      instruction.guard =
          instruction.guard ? statement_.binary(Op::And, instruction.guard, guard_) : guard_;
    // A temporary that may be left unwritten would seem to be live around any loop.
    if (instruction.guard && !writesRegisters)
      for (const Value result : instruction.results) clear(result);
    flow.code.push_back(std::move(instruction));
  }
}

void Body::clear(Value value) {
  const unsigned bits = function.bits(value);
  statement_.append({.op = Op::Move, .type = ir::integerType(bits)}, {value},
                    {function.constant(bits, 0)});
}

void Body::endStatement() {
  const bool isWritten = writeInPlace();
  if (guard_) applyGuard(isWritten);
  if (!isWritten) writeByMoves();
  guard_ = {};
  if (afterGuard_ != ir::noBlock)
    flow.open(std::exchange(afterGuard_, ir::noBlock), statement_.location);
}

/// Lets the last instruction write the destinations itself, if all the values are its results.
bool Body::writeInPlace() {
  const auto& writes = statement_.writes_;
  if (writes.empty() || flow.code.size() <= firstInstruction_) return false;
  if (flow.code.back().guard) return false;
  std::vector<Value>& results = flow.code.back().results;
  auto result = results.begin();
  for (auto write = writes.begin(); write != writes.end(); ++write, ++result) {
    result = std::find(result, results.end(), write->value);
    const auto isRepeat = [&](const auto& other) {
      return other.destination == write->destination;
    };
    if (result == results.end() || std::any_of(writes.begin(), write, isRepeat)) return false;
  }
  result = results.begin();
  for (const auto& [destination, value] : writes) {
    result = std::find(result, results.end(), value);
    *result++ = destination;
  }
  return true;
}

void Body::writeByMoves() {
  Statement& statement = statement_;
  const auto moveOf = [&](Value value) {
    return ir::Operation{.op = Op::Move, .type = ir::integerType(function.bits(value))};
  };
  if (statement.writes_.size() > 1) {
    // The writes are simultaneous, so anything that one of them overwrites is copied first.
    std::vector<Value> destinations;
    for (const auto& write : statement.writes_) destinations.push_back(write.destination);
    std::ranges::sort(destinations);
    const auto preserve = [&](Value& value) {
      if (std::ranges::binary_search(destinations, value))
        value = statement.compute(moveOf(value), function.bits(value), {value});
    };
    preserve(guard_);
    for (auto& write : statement.writes_) preserve(write.value);
  }
  for (const auto& [destination, value] : statement.writes_)
    statement.append(moveOf(value), {destination}, {value}, guard_);
}

} // namespace heddle::ptx
