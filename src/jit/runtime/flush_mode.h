#pragma once

#include <pmmintrin.h>

namespace heddle::jit {

/// Sets for its lifetime whether the host treats denormals as zero.
class FlushMode {
public:
  explicit FlushMode(bool flushes) : saved_(_mm_getcsr()) {
    constexpr unsigned bits = _MM_FLUSH_ZERO_MASK | _MM_DENORMALS_ZERO_MASK;
    const unsigned wanted = flushes ? saved_ | bits : saved_ & ~bits;
    changed_ = wanted != saved_;
    if (changed_) _mm_setcsr(wanted);
  }
  ~FlushMode() {
    if (changed_) _mm_setcsr(saved_);
  }
  FlushMode(const FlushMode&) = delete;
  FlushMode& operator=(const FlushMode&) = delete;

private:
  unsigned saved_;
  bool changed_;
};

} // namespace heddle::jit
