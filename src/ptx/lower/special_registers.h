#pragma once

#include "ptx/lower/statement.h"

namespace heddle::ptx {

/// Whether `name` is a special register with the elements x, y and z.
bool isSpecialVector(std::string_view name);

/// The value, at its own width, of an operand that is an undeclared name.
ir::Value readSpecialRegister(Statement& statement, const Operand& operand);

} // namespace heddle::ptx
