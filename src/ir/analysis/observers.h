#pragma once

#include "ir/instruction.h"

namespace heddle::ir {

/// Whether an op is how programs look at what changes behind a thread's back, so that a loop around
/// it may be a wait. What a call may see is left to the caller.
constexpr bool mayObserve(const Operation& operation, bool hasResults) {
  switch (operation.op) {
  case Op::Load:
    return operation.order != Order::Weak || operation.cache == CacheHint::Global ||
           operation.cache == CacheHint::Uncached;
  case Op::Atomic:
  case Op::Probe: return hasResults;
  case Op::Clock:
  case Op::Fence:
  case Op::Sleep:
  case Op::MbarrierTest:
  case Op::ClusterWait: return true;
  default: return false;
  }
}

} // namespace heddle::ir
