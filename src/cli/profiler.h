#pragma once

#include "cli/child.h"
#include "cli/launcher.h"
#include "record/options.h"
#include "report/metrics.h"

#include <functional>

namespace heddle::cli {

/// Runs a user's program on the timing model, and gathers what it recorded.
class Profiler {
public:
  /// Declares the launcher's arguments, --set, --cache-control and those that choose launches.
  void declare(Arguments& arguments);

  struct Outcome {
    report::Run run;    ///< What was finished, however the program ended.
    int waitStatus = 0; ///< As from waitpid.
  };
  /// Throws `Error` for a bad setting, before the program starts. `inChild` runs in the new
  /// process, just before that becomes the program.
  Outcome run(const std::function<void()>& inChild = {});

  Launcher launcher;
  record::Options options;

private:
  std::string cacheControl_ = "all";
  std::string code_;
  unsigned launchSkip_ = 0;
  std::optional<unsigned> launchCount_;
};

} // namespace heddle::cli
