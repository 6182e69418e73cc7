#pragma once

#include "sass/statement.h"

// What plain, asynchronous and surface accesses have in common.
namespace heddle::sass {

/// An access moves `count` elements of `type`.
struct Width {
  ir::Type type = ir::Type::U32;
  unsigned count = 1;
};

/// Takes the modifiers for order, scope and caching.
ir::Operation takeAccess(Statement& s, ir::Op op, ir::Space space);
Width takeWidth(Statement& s);
Width takeAtomicWidth(Statement& s);
ir::AtomicOp takeAtomicOp(Statement& s);

/// Arrives at the mbarrier that the next operand names, and gives its state before.
Value arriveBeforeHopper(Statement& s);

} // namespace heddle::sass
