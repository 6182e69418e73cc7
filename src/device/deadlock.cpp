#include "device/deadlock.h"

#include "device/system.h"
#include "support/files.h"
#include "support/text.h"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace heddle::device {
namespace {

using namespace std::chrono_literals;

std::string readOf(int thread, const char* file) {
  return tryReadFile(fmt::format("/proc/self/task/{}/{}", thread, file)).value_or("");
}

/// Whether only another thread can wake it, as from a lock, a condition or a join.
bool sleepsForEver(int thread) {
  constexpr size_t timeLimit = 4;
  const std::string call = readOf(thread, "syscall");
  const std::vector<std::string_view> words = split(call, ' ');
  return words.size() > timeLimit && words[0] == std::to_string(SYS_futex) &&
         words[timeLimit] == "0x0";
}

/// If all threads but the idling workers sleep so, text that changes when any of them wakes.
std::optional<std::string> describeSleepers(const std::vector<Pulse>& pulses) {
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(opendir("/proc/self/task"), closedir);
  if (!threads) return std::nullopt;
  std::string switches;
  while (const dirent* entry = readdir(threads.get())) {
    const int thread = std::atoi(entry->d_name);
    const auto isItsOwn = [&](const Pulse& pulse) {
      return pulse.hasParkedParts && pulse.thread == thread;
    };
    if (thread == 0 || std::ranges::any_of(pulses, isItsOwn)) continue;
    if (!sleepsForEver(thread)) return std::nullopt;
    const std::string status = readOf(thread, "status");
    for (const std::string_view line : split(status, '\n'))
      if (line.starts_with("voluntary_ctxt_switches")) switches += line;
  }
  return switches;
}

/// Of those that come from outside.
bool handlesSignals() {
  const auto isHandled = [](int number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  };
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number)
    if (isHandled(number)) return true;
  return std::ranges::any_of(std::array{SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM,
                                        SIGCHLD, SIGVTALRM, SIGPROF, SIGIO},
                             isHandled);
}

/// By another process, or a signal's handler.
bool mayChangeFromOutside() {
  return DeadlockWatch::sharesMemory || !System::get().memory().adoptedIn(0, UINT64_MAX).empty() ||
         (DeadlockWatch::hasHostMemory && handlesSignals());
}

/// The first round may have begun too early to count, and a change shows only in the next.
bool hasIdledSince(const Pulse& now, const Pulse& earlier) {
  constexpr uint64_t rounds = 4;
  return now.moves % 2 == 0 &&
         (!now.hasParkedParts || now.idleRounds >= earlier.idleRounds + rounds);
}

} // namespace

bool DeadlockWatch::isDeadlocked(std::vector<Pulse> pulses) {
  due_ = std::chrono::steady_clock::now() + 250ms;
  const auto sleepers = mayChangeFromOutside() ? std::nullopt : describeSleepers(pulses);
  if (sleepers && sleepers == sleepers_ && !pulses.empty() &&
      std::ranges::equal(pulses, pulses_, {}, &Pulse::moves, &Pulse::moves))
    return std::ranges::equal(pulses, pulses_, hasIdledSince);
  sleepers_ = sleepers;
  pulses_ = std::move(pulses);
  return false;
}

} // namespace heddle::device
