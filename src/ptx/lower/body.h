#pragma once

#include "ptx/lower/flow.h"
#include "ptx/lower/operand_reader.h"
#include "ptx/lower/scopes.h"
#include "ptx/lower/statement.h"
#include "ptx/syntax/outline.h"

#include <array>
#include <set>

namespace heddle::ptx {

/// The .param variables whose address is taken, by where their names stand in the text.
using AddressedParameters = std::set<const char*>;

/// Reads the statements of one function and makes its IR.
class Body {
public:
  /// The variables in `addressed` are put in the frame. If reading adds to that set, the result is
  /// of no use and the function has to be read again.
  Body(const Outline& outline, uint32_t index, AddressedParameters& addressed);
  ir::Function read();

  const Outline& outline;
  const FunctionOutline& source;
  const ir::Declaration& declaration;
  Lexer lexer;
  ir::Function function;
  Flow flow;

  ir::Value carry;        ///< Made on first use.
  ir::Value stackPointer; ///< Likewise: the top of the part of the frame that alloca hands out.
  uint32_t stackStart = 0;
  unsigned pointerBits = 0; ///< Of the first register used as a global or generic address.

  /// The lists that a label may name.
  std::unordered_map<std::string_view, std::vector<Destination>> branchTargets;
  std::unordered_map<std::string_view, Signature> prototypes;

  /// Looks in the open scopes, and then in the module.
  Scopes::Found find(std::string_view name) const;
  /// The values that hold a register or .param variable.
  std::span<const ir::Value> valuesOf(Scopes::Found found);
  void noteAddressTaken(const Symbol& parameter);
  /// Returns the offset of new room in the frame.
  uint32_t growFrame(uint64_t bytes, uint32_t alignment);

  /// For an instruction that cannot carry a guard: branches around the rest of the statement.
  void branchOnGuard();
  /// Leaves the guard, if there is one, to the caller.
  ir::Value takeGuard() { return std::exchange(guard_, {}); }
  /// Ends the thread or returns the function's results.
  void leave();

private:
  void checkSize() const;
  void declareFormals();
  const Symbol& declare(std::string_view name, const Symbol& symbol,
                        std::optional<uint32_t> family = {});
  const Symbol& declareValues(const Formal& variable);
  std::string_view keep(const std::string& name);
  void readVariables();

  void readDirective();
  void readLocation();
  void readLabelled();
  void readBranchTargets(std::string_view name);
  void readCallTargets(std::string_view name);
  void readPrototype(std::string_view name);

  void beginStatement(uint32_t line);
  void readInstruction();
  void readGuard();
  void checkTarget(unsigned lowest, bool isInlineAsm) const;
  void endStatement();
  void applyGuard(bool lastWritesRegisters);
  void clear(ir::Value value);
  bool writeInPlace();
  void writeByMoves();

  AddressedParameters& addressed_;
  Scopes scopes_;
  OperandReader operands_;
  Statement statement_;

  std::vector<ir::Value> slots_;                             ///< Each is made on first use.
  std::unordered_map<uint32_t, const char*> parameterNames_; ///< By first slot.
  std::vector<const Symbol*> results_;
  std::deque<std::string> spelledNames_; ///< Of the members of families.
  size_t nextHoisted_ = 0;

  /// For a .loc's file, line and column, the call site that it last named.
  std::map<std::array<uint64_t, 3>, uint32_t> lastInlinedAt_;
  std::map<std::array<uint32_t, 3>, uint32_t> inlineSites_;

  // Of the statement being read.
  size_t firstInstruction_ = 0;
  ir::Value guard_;
  ir::BlockId afterGuard_ = ir::noBlock;
};

/// `Statement::needs`, for a form that nvcc uses unasked and that any target can be given.
inline void needsUnlessRetargeted(Statement& statement, unsigned target) {
  if (!statement.body.outline.isRetargeted) statement.needs(target);
}

/// The width of an address in `space`.
unsigned addressBits(const Statement& statement, ir::Space space);
/// The address of a variable in its own space, without the operand's offset.
ir::Value addressOf(Statement& statement, const Symbol& symbol);
ir::Value toGeneric(Statement& statement, ir::Value address, ir::Space space);

} // namespace heddle::ptx
