#pragma once

#include "ir/async.h"
#include "ptx/lower/statement.h"

namespace heddle::ptx {

/// How the instructions with one opcode are lowered.
struct Handler {
  std::string_view opcode;
  void (*lower)(Statement&);
  unsigned target = 10; ///< The lowest that has any of its forms.
  /// Where families share an opcode, the modifier that picks this handler. It stays untaken.
  std::string_view modifier = {};
};

/// Null for an unknown opcode.
const Handler* findHandler(const Statement& statement);

// Each file of instructions has one table, `std::span<const Handler> nameHandlers()`, and
// handlers.cpp lists them all.

// Arithmetic.
std::span<const Handler> integerHandlers();
std::span<const Handler> bitHandlers();
std::span<const Handler> floatHandlers();
std::span<const Handler> comparisonHandlers();
std::span<const Handler> conversionHandlers();
std::span<const Handler> videoHandlers();

// Data movement, synchronisation and control flow.
std::span<const Handler> moveHandlers();
std::span<const Handler> memoryHandlers();
std::span<const Handler> synchronisationHandlers();
std::span<const Handler> controlHandlers();

// Matrices, textures and asynchronous copies.
std::span<const Handler> matrixHandlers();
std::span<const Handler> textureHandlers();
std::span<const Handler> asyncHandlers();
std::span<const Handler> bulkHandlers();

// What several families read alike.
ir::AtomicOp takeAtomicOp(Statement& statement);
/// A cache policy is the last operand. Gives the number of those before it.
size_t skipCachePolicy(Statement& statement);
/// Lowers .commit_group or .wait_group, and says whether the instruction is one of them.
bool lowerGroup(Statement& statement, ir::AsyncGroup group);
/// The space of an instruction that works only on shared memory.
ir::Space takeSharedOrGeneric(Statement& statement);

} // namespace heddle::ptx
