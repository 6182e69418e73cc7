#pragma once

#include <functional>
#include <span>
#include <vector>

namespace heddle::cli {

/// Runs `child` in a new process and returns its status, as from waitpid. The signals that would
/// end this process go to that one instead, so there is still a report.
int runAndOutlive(const std::function<int()>& child);
/// The same for several, `jobs` at a time. After such a signal no more are started.
std::vector<int> runAndOutlive(std::span<const std::function<int()>> children, size_t jobs);

/// The exit code, or 128 plus the number of the fatal signal.
int shellStatus(int waitStatus);

/// Ends this process as the program ended, if a signal did that. Otherwise returns its status.
int passOn(int waitStatus);

} // namespace heddle::cli
