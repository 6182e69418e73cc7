#pragma once

#include "ir/type.h"
#include "ptx/syntax/lexer.h"

#include <optional>

namespace heddle::ptx {

/// The value of a constant expression.
struct Constant {
  ir::Type type = ir::Type::S64; ///< S64, U64, F32 or F64.
  uint64_t bits = 0;

  /// The bits that stand for it where `use` is expected, or nothing if it cannot stand there.
  std::optional<uint64_t> as(ir::Type use) const;
};

Constant readConstant(Lexer& lexer);
/// An integer expression, as 64 bits.
uint64_t readInteger(Lexer& lexer);
/// The "+ 4" or "- 4" after a name, or 0 if there is none.
uint64_t readOffset(Lexer& lexer);
/// One integer literal of at most `highest`. `what` is a noun with its article.
uint64_t readCount(Lexer& lexer, std::string_view what, uint64_t highest = UINT32_MAX);

} // namespace heddle::ptx
