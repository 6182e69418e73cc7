#include "cli/child.h"

#include "support/error.h"
#include "support/message.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace heddle::cli {

int runAndOutlive(const std::function<int()>& child) {
  sigset_t awaited, before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&awaited, number);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const pid_t process = fork();
  if (process < 0) fail("cannot start the program: {}", std::strerror(errno));
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    try {
      _exit(child());
    } catch (const Error& error) {
      sayText(error.what());
      _exit(1);
    }
  }
  int status = 0;
  while (waitpid(process, &status, WNOHANG) == 0) {
    // The terminal sends its signals to both processes.
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD &&
        signal.si_code != SI_KERNEL)
      kill(process, signal.si_signo);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return status;
}

int passOn(int waitStatus) {
  if (!WIFSIGNALED(waitStatus)) return WEXITSTATUS(waitStatus);
  const rlimit noCore{};
  setrlimit(RLIMIT_CORE, &noCore);
  std::signal(WTERMSIG(waitStatus), SIG_DFL);
  std::raise(WTERMSIG(waitStatus));
  return 128 + WTERMSIG(waitStatus);
}

} // namespace heddle::cli
