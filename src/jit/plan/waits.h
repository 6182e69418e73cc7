#pragma once

#include "jit/runtime/geometry.h"

#include "ir/kernel.h"

// Finds where a thread may have to wait for others outside a block barrier. Functions must be as
// `lowerControl` leaves them.
namespace heddle::jit {

/// Marks a collective whose members may be at different instructions. It reads its partners'
/// values from an exchange, and takes its lanes from the scheduler.
inline constexpr uint64_t acrossPaths = 1;

/// Whether its target is from before the lanes of a warp could progress independently.
inline bool mayBeLockstep(const ir::Kernel& kernel) { return kernel.target < 70; }

/// The `mode` of `Op::Yield`, whose `index` numbers its loop. That becomes `Exit::callee`.
enum class YieldKind : uint8_t {
  Poll,
  Spin,
  Rejoin, ///< A jump out of either, where lanes in lockstep wait for those still going round.
};

/// Marks the calls that no loop can use to wait. Lanes that leave a loop around one then wait for
/// those still going round, so a recursion stays converged.
void markBlindCalls(ir::Kernel& kernel);

/// Ends each loop that may wait on another thread or the host, or never end, with `Op::Yield`. If
/// that has an operand, it is false after a round that was idle; see idle_rounds.h.
void insertYields(ir::Function& function, bool isLockstep);

/// Puts `Op::Rendezvous` before each collective whose members may not arrive together.
/// `startsConverged` is true of a kernel, and false of a function that it calls.
void insertRendezvous(ir::Function& function, Geometry geometry, bool startsConverged);

} // namespace heddle::jit
