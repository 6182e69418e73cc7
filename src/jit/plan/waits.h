#pragma once

#include "jit/runtime/geometry.h"

#include "ir/function.h"

// Finds where a thread may have to wait for others outside a block barrier. Functions must be as
// `lowerControl` leaves them.
namespace heddle::jit {

/// Marks a collective whose members may be at different instructions. It reads its partners'
/// values from an exchange, and takes its lanes from the scheduler.
inline constexpr uint64_t acrossPaths = 1;

/// Ends each loop that may wait on another thread or the host with `Op::Yield`.
void insertYields(ir::Function& function);

/// Puts `Op::Rendezvous` before each collective whose members may not arrive together.
/// `startsConverged` is true of a kernel, and false of a function that it calls.
void insertRendezvous(ir::Function& function, Geometry geometry, bool startsConverged);

} // namespace heddle::jit
