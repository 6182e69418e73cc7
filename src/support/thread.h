#pragma once

#include <pthread.h>

#include <functional>

namespace heddle {

/// A thread with a large stack, for compiled kernels and for the compiler. It leaves the program's
/// signals to the program's threads. Destroying it waits for it.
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

/// Runs `job` for each index below `count`, each on a `Thread`, and throws the first's exception.
void runOnThreads(const char* name, size_t count, const std::function<void(size_t)>& job);

/// How many CPUs this process may run on.
unsigned availableCpus();

} // namespace heddle
