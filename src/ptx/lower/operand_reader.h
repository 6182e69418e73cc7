#pragma once

#include "ptx/lower/operand.h"
#include "ptx/lower/scopes.h"

namespace heddle::ptx {

class Body;
class Statement;

/// Reads the operands of one instruction after another.
class OperandReader {
public:
  explicit OperandReader(Body& body) : body_(body) {}

  /// Reads up to and past the semicolon. The operands last until the next call.
  std::span<const Operand> read(const Statement& statement);

private:
  std::vector<Operand>& newList();
  Operand readGroup(Operand::Kind kind, char closer, unsigned depth);
  Operand readOperand(unsigned depth);
  Operand readNamed();
  Operand readRegister(std::string_view name, Scopes::Found found);
  Operand readIndexed(Operand array);

  Body& body_;
  std::deque<std::vector<Operand>> lists_; ///< Kept for their capacity.
  size_t listsUsed_ = 0;
  bool isCall_ = false;
};

} // namespace heddle::ptx
