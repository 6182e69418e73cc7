#include "cli/child.h"

#include "support/error.h"
#include "support/message.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>

namespace heddle::cli {
namespace {

pid_t start(const std::function<int()>& child, const sigset_t& blocked) {
  const pid_t process = fork();
  if (process < 0) fail("cannot start the program: {}", std::strerror(errno));
  if (process > 0) return process;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
  try {
    _exit(child());
  } catch (const Error& error) {
    sayText(error.what());
    _exit(1);
  }
}

} // namespace

std::vector<int> runAndOutlive(std::span<const std::function<int()>> children, size_t jobs) {
  sigset_t awaited, before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&awaited, number);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  std::vector<int> statuses(children.size());
  std::map<pid_t, size_t> running;
  for (size_t next = 0; next < children.size() || !running.empty();) {
    for (; next < children.size() && running.size() < jobs; ++next)
      running[start(children[next], before)] = next;
    if (siginfo_t signal{}; sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD) {
      // The terminal sends its signals to every process.
      if (signal.si_code != SI_KERNEL)
        for (const auto& [process, index] : running) kill(process, signal.si_signo);
      for (; next < children.size(); ++next) statuses[next] = W_EXITCODE(0, signal.si_signo);
    }
    std::erase_if(running, [&](const auto& child) {
      return waitpid(child.first, &statuses[child.second], WNOHANG) != 0;
    });
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return statuses;
}

int runAndOutlive(const std::function<int()>& child) { return runAndOutlive({&child, 1}, 1)[0]; }

int shellStatus(int waitStatus) {
  return WIFSIGNALED(waitStatus) ? 128 + WTERMSIG(waitStatus) : WEXITSTATUS(waitStatus);
}

int passOn(int waitStatus) {
  if (!WIFSIGNALED(waitStatus)) return WEXITSTATUS(waitStatus);
  const rlimit noCore{};
  setrlimit(RLIMIT_CORE, &noCore);
  std::signal(WTERMSIG(waitStatus), SIG_DFL);
  std::raise(WTERMSIG(waitStatus));
  return shellStatus(waitStatus);
}

} // namespace heddle::cli
