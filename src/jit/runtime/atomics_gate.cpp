#include "jit/runtime/atomics_gate.h"

#include <atomic>
#include <shared_mutex>

namespace heddle::jit {

namespace {

std::shared_timed_mutex gate;
std::atomic<bool> staysShared = false;

} // namespace

AtomicsGate::AtomicsGate(Claim claim) : claim_(claim) {
  constexpr std::chrono::milliseconds patience{10};
  if (isExclusive() && (staysShared || !gate.try_lock_for(patience))) claim_ = Claim::Shared;
  if (claim_ == Claim::Shared) gate.lock_shared();
}

void AtomicsGate::stayShared() { staysShared = true; }

AtomicsGate::~AtomicsGate() {
  if (claim_ == Claim::Shared) gate.unlock_shared();
  if (isExclusive()) gate.unlock();
}

} // namespace heddle::jit
