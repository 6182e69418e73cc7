#pragma once

#include <functional>

namespace heddle::cli {

/// Runs `child` in a new process and returns its status, as from waitpid. The signals that would
/// end this process go to that one instead, so there is still a report.
int runAndOutlive(const std::function<int()>& child);

/// Ends this process as the program ended, if a signal did that. Otherwise returns its status.
int passOn(int waitStatus);

} // namespace heddle::cli
