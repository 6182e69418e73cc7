#include "device/host_memory.h"

#include "device/thread.h"
#include "support/files.h"
#include "support/message.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace heddle::device {
namespace {

constexpr uint64_t worthWatching = 64 << 20, nearlyNothing = 64 << 20;
/// Faster than any host hands out pages.
constexpr uint64_t bytesPerMicrosecond = 30'000;

/// The number after `label` in a file of the kernel's; nothing if there is none, as for "max".
std::optional<uint64_t> figure(const std::string& path, std::string_view label = "") {
  const std::string text = tryReadFile(path).value_or("");
  const size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  const char* start = &text[at + label.size()];
  char* end = nullptr;
  const uint64_t number = std::strtoull(start, &end, 10);
  return end == start ? std::nullopt : std::optional(number);
}

/// The folder of this process's control group, which holds a container's limit.
std::string controlGroup() {
  const std::string groups = tryReadFile("/proc/self/cgroup").value_or("");
  const size_t start = groups.find("0::/");
  if (start == std::string::npos) return {};
  return "/sys/fs/cgroup" + groups.substr(start + 3, groups.find('\n', start) - start - 3);
}

uint64_t bytesLeft(const std::string& group) {
  const uint64_t onHost = (figure("/proc/meminfo", "MemAvailable:").value_or(UINT32_MAX) +
                           figure("/proc/meminfo", "SwapFree:").value_or(0))
                          << 10;
  const std::optional<uint64_t> limit = figure(group + "/memory.max");
  if (!limit) return onHost;
  const uint64_t used = figure(group + "/memory.stat", "anon ").value_or(0);
  return std::min(onHost, *limit - std::min(*limit, used));
}

void watch() {
  const std::string group = controlGroup();
  for (uint64_t left = 0; (left = bytesLeft(group)) > nearlyNothing;)
    usleep(std::min<uint64_t>(left / bytesPerMicrosecond, 999'999));
  say("the host is running out of memory, and may kill the program. The device's memory is the "
      "host's: use less of it, or a smaller board (--gpu), on which the allocation fails instead");
}

} // namespace

void watchHostMemory(uint64_t allocatedBytes) {
  static std::atomic_flag isWatched;
  if (allocatedBytes < worthWatching || isWatched.test_and_set()) return;
  // Never destroyed, since that would wait for it.
  [[maybe_unused]] static const auto* const volatile watcher = new Thread("heddle-memory", watch);
}

} // namespace heddle::device
