#include "support/environment.h"
#include "support/error.h"
#include "support/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <mutex>

// While there are temporary folders, an interrupt that would end the process removes them first.
// A signal that the program handles or ignores is left to it.
namespace heddle {
namespace {

/// What a signal handler may read. A forked child has a copy, but does not own the folder.
struct Slot {
  std::atomic<pid_t> owner;
  std::array<char, PATH_MAX> path;
};

std::array<Slot, 32> slots;
std::mutex slotsMutex;

/// With only the calls that a signal handler may make.
void removeTree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 2048> entries;
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;)
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      if (std::strcmp(entry->d_name, ".") != 0 && std::strcmp(entry->d_name, "..") != 0)
        removeTree(folder, entry->d_name);
      at += entry->d_reclen;
    }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void removeAllAndEnd(int number) {
  for (const Slot& slot : slots)
    if (slot.owner == getpid()) removeTree(AT_FDCWD, slot.path.data());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void exchangeHandlers(sighandler_t expected, sighandler_t next) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == expected)
      std::signal(number, next);
  }
}

} // namespace

TemporaryFolder::TemporaryFolder() {
  const std::string parent = environmentVariable("TMPDIR").value_or("/tmp");
  path_ = parent + "/heddle-XXXXXX";
  if (!mkdtemp(path_.data())) fail("cannot make a folder in {}: {}", parent, strerror(errno));

  const std::lock_guard lock(slotsMutex);
  auto* const slot = std::ranges::find_if(slots, [](const Slot& slot) { return slot.owner == 0; });
  if (slot == slots.end()) return;
  slot->path[path_.copy(slot->path.data(), PATH_MAX - 1)] = '\0';
  slot->owner = getpid();
  exchangeHandlers(SIG_DFL, removeAllAndEnd);
}

TemporaryFolder::~TemporaryFolder() {
  removeTree(AT_FDCWD, path_.c_str());

  const std::lock_guard lock(slotsMutex);
  for (Slot& slot : slots)
    if (slot.owner != 0 && path_ == slot.path.data()) slot.owner = 0;
  if (std::ranges::none_of(slots, [](const Slot& slot) { return slot.owner == getpid(); }))
    exchangeHandlers(removeAllAndEnd, SIG_DFL);
}

} // namespace heddle
