#include "cli/profiler.h"
#include "report/formats.h"
#include "support/files.h"

#include <cstdio>

namespace heddle::cli {
namespace {

class Profile : public Command {
  /// A report that goes to a file.
  struct Output {
    const char *option, *help;
    std::string (*format)(const report::Run&);
    std::string path;
  };

  void declare(Arguments& arguments) override {
    for (Output& output : outputs_) arguments.option(output.option, output.path, output.help);
    profiler_.declare(arguments);
  }

  int run() override {
    for (const Output& output : outputs_)
      if (!output.path.empty()) requireWritable(output.path);
    const auto [run, waitStatus] = profiler_.run();
    // A program that could not start has said why, and leaves old reports alone.
    if (waitStatus != 0 && run.profile.launches.empty() && run.profile.transfers.empty())
      return passOn(waitStatus);
    std::fputs(report::text(run).c_str(), stderr);
    for (const Output& output : outputs_)
      if (!output.path.empty()) writeFile(output.path, output.format(run));
    return passOn(waitStatus);
  }

  Profiler profiler_;
  std::vector<Output> outputs_{
      {"--json", "Write each launch's metrics to this file as JSON", report::json},
      {"--csv", "The same as CSV", report::csv}};
};

const Registration<Profile> registration("profile",
                                         "Run a CUDA program on the cycle-level model of a board");

} // namespace
} // namespace heddle::cli
