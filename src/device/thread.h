#pragma once

#include <pthread.h>

#include <functional>

namespace heddle::device {

/// A thread with room for compiled kernels' stack frames, which leaves the program's signals to the
/// program's threads. Destroying it waits for it.
class Thread {
public:
  /// Throws `Error` if the host will not start one.
  Thread(const char* name, std::function<void()> body);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

private:
  std::function<void()> body_;
  pthread_t handle_{};
};

/// Whether the calling thread has stack enough left to run kernels.
bool hasRoomForKernels();

/// How many CPUs this process may run on.
unsigned availableCpus();

/// While one lives, the thread rounds to nearest, keeps denormals and masks all exceptions.
class DefaultFloatMode {
public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode();

private:
  unsigned saved_;
};

} // namespace heddle::device
