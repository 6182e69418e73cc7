#include "jit/runtime/atomics_gate.h"

#include <shared_mutex>

namespace heddle::jit {

namespace {

std::shared_timed_mutex gate;

} // namespace

AtomicsGate::AtomicsGate(Claim claim) : claim_(claim) {
  constexpr std::chrono::milliseconds patience{10};
  if (isExclusive() && !gate.try_lock_for(patience)) claim_ = Claim::Shared;
  if (claim_ == Claim::Shared) gate.lock_shared();
}

AtomicsGate::~AtomicsGate() {
  if (claim_ == Claim::Shared) gate.unlock_shared();
  if (isExclusive()) gate.unlock();
}

} // namespace heddle::jit
