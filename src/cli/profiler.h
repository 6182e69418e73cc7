#pragma once

#include "cli/child.h"
#include "cli/launcher.h"
#include "cli/shared_input.h"
#include "record/options.h"
#include "report/metrics.h"

namespace heddle::cli {

/// Runs a user's program on the timing model, and gathers what it recorded.
class Profiler {
public:
  /// Declares the launcher's arguments, --set, --cache-control and those that choose launches.
  void declare(Arguments& arguments);

  /// One run of the program.
  struct Job {
    Launcher launcher;
    record::Options options;
    const SharedInput* input = nullptr; ///< Without one it has our standard input.
    bool isCaptured = false;            ///< Its output goes to the outcome, and not to ours.
  };
  struct Outcome {
    report::Run run;    ///< What was finished, however the program ended.
    int waitStatus = 0; ///< As from waitpid.
    std::string output, errors;
  };

  /// As the command line describes it. Throws `Error`.
  Job job() const;
  /// Throws `Error` for a bad setting, before any of them starts.
  std::vector<Outcome> run(std::vector<Job> jobs, size_t atOnce) const;

  Launcher launcher;

private:
  std::string cacheControl_ = "all";
  std::string code_, kernel_;
  unsigned launchSkip_ = 0;
  std::optional<unsigned> launchCount_;
};

} // namespace heddle::cli
