#pragma once

#include <optional>
#include <string>
#include <vector>

namespace heddle {

struct ProcessOptions {
  /// NAME=VALUE settings that override this process's environment.
  std::vector<std::string> environment;
  /// The child's stdin. With nothing here it shares ours.
  std::optional<std::string> input = "";
  /// Whether stdout and stderr go into the result. Otherwise the child shares ours.
  bool captureOutput = true, captureErrors = true;
};

struct ProcessResult {
  /// As a shell gives it: the exit code, or 128 plus the number of the fatal signal.
  int status = 0;
  std::string output, errors;
};

/// Runs `command` without a shell and waits for it. A first word with no slash is sought on PATH.
/// Throws Error if it cannot start.
ProcessResult runProcess(const std::vector<std::string>& command,
                         const ProcessOptions& options = {});

/// The path of the first executable file called `name` on PATH.
std::optional<std::string> findProgram(const std::string& name);

/// The null-terminated array that exec takes. It points into `words`.
std::vector<char*> execArray(const std::vector<std::string>& words);

} // namespace heddle
