#pragma once

#include "ir/kernel.h"

// Checks of the IR's own rules. Each throws `Error`, naming the first instruction to break one.
namespace heddle::ir {

enum class Form : uint8_t { Register, Ssa };

/// Checks the edges, the shape of each block and the operands of each op. In SSA form it also
/// checks that each value has one definition, which dominates its uses.
void verify(const Function& function, Form form);
/// Every function in SSA form, and its calls and symbols.
void verify(const Kernel& kernel);
/// Every function in register form, and its calls and symbols.
void verify(const Module& module);

} // namespace heddle::ir
