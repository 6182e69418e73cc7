#pragma once

#include "ptx/lower/statement.h"

// What the files that lower arithmetic share.
namespace heddle::ptx {

/// Takes a signed or unsigned type of 16, 32 or 64 bits.
ir::Type takeIntegerType(Statement& statement);
/// Takes .u32 or .s32, and says which.
bool takeWordSign(Statement& statement);

/// `count` operands from the second on, all of `type`.
std::vector<ir::Value> readSources(Statement& statement, ir::Type type, size_t count);
/// Applies `operation` to them and writes the first operand.
void lowerDirectly(Statement& statement, const ir::Operation& operation, size_t count);

/// `bits` bits of `a` from bit `first`, extended to its whole width.
ir::Value fieldOf(Statement& statement, ir::Value a, unsigned first, unsigned bits, bool isSigned);
/// The signed `a`, limited to the range of an integer of `bits` bits.
ir::Value clampTo(Statement& statement, ir::Value a, unsigned bits, bool isSigned);
ir::Value absoluteDifference(Statement& statement, ir::Value a, ir::Value b, bool isSigned);
ir::Value isNonzero(Statement& statement, ir::Value a);

/// Takes .clamp or .wrap, and says whether it was the first.
bool takeClamps(Statement& statement);
/// A shift, position or width in a word: clamped to 32, or else wrapped.
ir::Value limitCount(Statement& statement, ir::Value count, bool clamps);

/// The type of each half of a packed type, or else `type` itself.
ir::Type elementOf(ir::Type type);
/// The halves of a value of a packed type, lowest first, or else the value itself.
std::vector<ir::Value> elementsOf(Statement& statement, ir::Value value, ir::Type type);
/// The reverse.
ir::Value packed(Statement& statement, const std::vector<ir::Value>& elements);

/// Takes one of .eq to .ge.
std::optional<ir::Comparison> takeOrderedComparison(Statement& statement);
/// Takes one of .rn, .rz, .rm and .rp.
std::optional<ir::Rounding> takeRounding(Statement& statement);

inline bool isDirected(ir::Rounding rounding) {
  return rounding == ir::Rounding::Down || rounding == ir::Rounding::Up;
}

/// Any of the float instructions whose opcodes integers have too.
void lowerFloat(Statement& statement);

} // namespace heddle::ptx
