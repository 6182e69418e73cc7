#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

namespace heddle::device {

inline constexpr size_t cacheLineBytes = 64;

inline void relaxCpu() { __builtin_ia32_pause(); }

/// A mutex for short sections. It spins first, since sleeping costs more than a whole launch.
class SpinMutex {
public:
  void lock();
  void unlock() { mutex_.unlock(); }

private:
  std::mutex mutex_;
};

/// Sleeps while `word` holds `expected`, for at most `limit` unless that is zero. May return early.
void futexWait(const std::atomic<uint32_t>& word, uint32_t expected,
               std::chrono::microseconds limit = {});
void futexWake(const std::atomic<uint32_t>& word);

} // namespace heddle::device
