#include "cli/shared_input.h"

#include "support/error.h"
#include "support/message.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

namespace heddle::cli {
namespace {

constexpr size_t mostBytes = size_t{1} << 30;
using Buffer = std::array<char, 1 << 16>;

/// Runs `write` in a process that ends with this one. Returns the other end of its pipe.
template <class Write>
Descriptor pipeFrom(Write write) {
  std::array<int, 2> ends{};
  const pid_t process = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (process < 0) fail("cannot pass on the standard input: {}", std::strerror(errno));
  const Descriptor writeEnd(ends[1]);
  if (process > 0) return Descriptor(ends[0]);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close(ends[0]);
  write(writeEnd);
  _exit(0);
}

void keepInput(const Descriptor& kept) {
  if (isatty(STDIN_FILENO)) return;
  Buffer buffer;
  size_t total = 0;
  for (ssize_t size = 0; (size = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;)
    if ((total += size) > mostBytes || !kept.writeAll({buffer.data(), size_t(size)}))
      return say("the standard input is cut short: only 1 GiB can be kept for several runs");
}

} // namespace

SharedInput::SharedInput()
    : kept_(Descriptor::inMemory("input")),
      ended_(pipeFrom([this](const Descriptor&) { keepInput(kept_); })) {}

void SharedInput::connect() const {
  const Descriptor copy = pipeFrom([this](const Descriptor& program) {
    constexpr int pauseMilliseconds = 20;
    Buffer buffer;
    off_t offset = 0;
    for (bool isWhole = false; !isWhole;) {
      pollfd ending{ended_.number(), POLLIN, 0};
      isWhole = poll(&ending, 1, pauseMilliseconds) > 0;
      for (ssize_t size = 0;
           (size = pread(kept_.number(), buffer.data(), buffer.size(), offset)) > 0; offset += size)
        if (!program.writeAll({buffer.data(), size_t(size)})) return;
    }
  });
  dup2(copy.number(), STDIN_FILENO);
}

} // namespace heddle::cli
