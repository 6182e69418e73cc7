#include "device/sync.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace heddle::device {

void SpinMutex::lock() {
  constexpr int attempts = 200;
  for (int attempt = 0; attempt < attempts; attempt++) {
    if (mutex_.try_lock()) return;
    relaxCpu();
  }
  mutex_.lock();
}

// std::atomic::wait has no time limit, and spins and yields on its own terms.
void futexWait(const std::atomic<uint32_t>& word, uint32_t expected,
               std::chrono::microseconds limit) {
  const timespec time{limit.count() / 1'000'000, limit.count() % 1'000'000 * 1000};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, limit.count() ? &time : nullptr);
}

void futexWake(const std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

} // namespace heddle::device
