#include "support/thread.h"

#include "support/error.h"

#include <csignal>
#include <cstring>
#include <deque>
#include <exception>
#include <vector>

namespace heddle {

Thread::Thread(const char* name, std::function<void()> body) : body_(std::move(body)) {
  constexpr size_t stackBytes = 256 << 20;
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

void runOnThreads(const char* name, size_t count, const std::function<void(size_t)>& job) {
  std::vector<std::exception_ptr> errors(count);
  std::deque<Thread> threads;
  for (size_t index = 0; index < count; ++index) {
    threads.emplace_back(name, [&, index] {
      try {
        job(index);
      } catch (...) {
        errors[index] = std::current_exception();
      }
    });
  }
  threads.clear();
  for (const std::exception_ptr& error : errors)
    if (error) std::rethrow_exception(error);
}

unsigned availableCpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
}

} // namespace heddle
