#include "device/thread.h"

#include <xmmintrin.h>

#include <cstdint>

namespace heddle::device {
namespace {

constexpr size_t kernelStackBytes = 6 << 20;

struct Stack {
  uintptr_t low = 0, high = 0;
};

Stack findStack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &low, &bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + bytes};
}

} // namespace

bool hasRoomForKernels() {
  thread_local const Stack stack = findStack();
  // A coroutine's frame lies outside the thread's stack.
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return here >= stack.low + kernelStackBytes && here < stack.high;
}

DefaultFloatMode::DefaultFloatMode() : saved_(_mm_getcsr()) { _mm_setcsr(_MM_MASK_MASK); }

DefaultFloatMode::~DefaultFloatMode() { _mm_setcsr(saved_); }

} // namespace heddle::device
