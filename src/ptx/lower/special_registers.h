#pragma once

#include "ptx/lower/statement.h"

namespace heddle::ptx {

/// Whether `name` is a special register with the elements x, y and z.
bool isSpecialVector(std::string_view name);

/// The value, at its own width, of an operand that is an undeclared name.
ir::Value readSpecialRegister(Statement& statement, const Operand& operand);

/// For a form that is only right when a cluster is one block: fails if it may be more.
void needsClusterOfOne(Statement& statement);

} // namespace heddle::ptx
