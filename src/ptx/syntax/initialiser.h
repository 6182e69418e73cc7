#pragma once

#include "ptx/syntax/symbol.h"

namespace heddle::ptx {

/// Null for a name that is not declared.
using SymbolLookup = std::function<const Symbol*(std::string_view name)>;

/// Reads what follows the '=' into the contents and relocations of `variable`, and gives it a size
/// if its first dimension is open. Refuses contents of more than `room` bytes.
void readInitialiser(Lexer& lexer, const ElementType& element, const Declarator& declarator,
                     const SymbolLookup& lookup, uint64_t room, ir::Variable& variable);

} // namespace heddle::ptx
