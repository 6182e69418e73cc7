#pragma once

#include "jit/ops/ops.h"

// The parts of `emitArithmetic`.
namespace heddle::jit {

Vals emitInteger(const ir::Operation& operation, const Vals& sources);
/// Shifts, bit fields and the other ops that treat an integer as a row of bits.
Val emitBits(const ir::Operation& operation, const Vals& sources);
/// `Op::Div` and `Op::Rem`.
Val emitDivision(const ir::Operation& operation, Val a, Val b);
/// The float and transcendental families.
Val emitFloat(const ir::Operation& operation, const Vals& sources);
Val emitConvert(const ir::Operation& operation, Val source);

/// Integers and floats alike.
Val compare(ir::Comparison comparison, Val a, Val b, bool isSigned = false);

} // namespace heddle::jit
