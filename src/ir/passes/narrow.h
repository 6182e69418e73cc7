#pragma once

#include "ir/function.h"

namespace heddle::ir {

/// Redoes in 32 bits the arithmetic behind `roots`, and gives each root's twin by `Value::id`.
///
/// A twin is the low half of its value. For the generic addresses marked in `rebased`, which must
/// all lead back to `Op::ToGeneric`, it is the address in that space instead.
std::vector<Value> narrowValues(Function& function, std::vector<Value> roots,
                                const std::vector<bool>& rebased);

/// Narrows the 64-bit arithmetic behind addresses that are then truncated, if there is any.
bool narrowAddresses(Function& function);

} // namespace heddle::ir
