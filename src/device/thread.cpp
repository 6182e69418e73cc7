#include "device/thread.h"

#include "support/error.h"

#include <xmmintrin.h>

#include <csignal>
#include <cstring>

namespace heddle::device {
namespace {

constexpr size_t stackBytes = 64 << 20, kernelStackBytes = 6 << 20;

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

Thread::Thread(const char* name, std::function<void()> body) : body_(std::move(body)) {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, signal);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_attr_setsigmask_np(&attributes, &blocked);
  const auto enter = [](void* self) -> void* {
    static_cast<Thread*>(self)->body_();
    return nullptr;
  };
  const int error = pthread_create(&handle_, &attributes, enter, this);
  pthread_attr_destroy(&attributes);
  if (error) fail("cannot start a thread: {}", std::strerror(error));
  pthread_setname_np(handle_, name);
}

Thread::~Thread() { pthread_join(handle_, nullptr); }

bool hasRoomForKernels() {
  thread_local const Stack stack = findStack();
  // A coroutine's frame lies outside the thread's stack.
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return here >= stack.low + kernelStackBytes && here < stack.high;
}

unsigned availableCpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
}

DefaultFloatMode::DefaultFloatMode() : saved_(_mm_getcsr()) { _mm_setcsr(_MM_MASK_MASK); }

DefaultFloatMode::~DefaultFloatMode() { _mm_setcsr(saved_); }

} // namespace heddle::device
