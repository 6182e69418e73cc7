#include "cli/profiler.h"

#include "record/journal.h"
#include "sass/tools.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <filesystem>

namespace heddle::cli {
namespace {

/// These are only what the assembler assumes. The model has the parts that they are the sum of.
void refuseIdleSettings(std::span<const std::string> settings) {
  for (const std::string& setting : settings) {
    const std::string_view key = trim(std::string_view(setting).substr(0, setting.find('=')));
    if (key == "ops.global.latency" || key == "ops.atomic.latency")
      fail("'{}' does not change the timing; set interconnect.latency, l2.latency or "
           "dram.latency_ns",
           key);
    if (key == "ops.atomic.throughput")
      fail("'{}' does not change the timing; set l2.atomic_clocks", key);
  }
}

/// Unless it is asked for by name, NVIDIA's machine code is timed only where it can be.
void checkCode(const std::string& code, const arch::Board& board) {
  if (code.empty() || code == "heddle") return;
  if (code != "sass") fail("--code takes 'sass' or 'heddle', not '{}'", code);
  if (!sass::isReadable(board.chip.architecture))
    fail("--code sass needs a board of compute capability 7.5 or later, and the {} is not",
         board.name);
  sass::requireTool("nvdisasm");
}

constexpr const char *outputName = "/stdout", *errorsName = "/stderr";

void capture(int stream, const std::string& path) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file || dup2(file.number(), stream) < 0) fail("cannot write {}: {}", path, strerror(errno));
}

/// Leaves only journals in the folder.
std::string take(const std::string& path) {
  std::string text = tryReadFile(path).value_or("");
  unlink(path.c_str());
  return text;
}

} // namespace

void Profiler::declare(Arguments& arguments) {
  arguments.option("--set", launcher.settings, "KEY=VALUE: change a setting of the board");
  arguments.option(
      "--cache-control", cacheControl_,
      "'all' empties the caches before each launch that finds the device idle; or 'none'");
  arguments.option("--code", code_,
                   "Time NVIDIA's machine code ('sass'), or that of Heddle's assembler ('heddle')");
  arguments.option("--kernel", kernel_, "Time only kernels whose name contains this");
  arguments.option("--launch-skip", launchSkip_, "Run this many of those launches untimed first");
  arguments.option("--launch-count", launchCount_, "Then time at most this many");
  launcher.declare(arguments);
}

Profiler::Job Profiler::job() const {
  if (cacheControl_ != "all" && cacheControl_ != "none")
    fail("--cache-control takes 'all' or 'none', not '{}'", cacheControl_);
  return {launcher,
          {.kernel = kernel_,
           .launchSkip = launchSkip_,
           .launchCount = launchCount_ ? *launchCount_ : UINT64_MAX,
           .flushesCaches = cacheControl_ == "all"}};
}

std::vector<Profiler::Outcome> Profiler::run(std::vector<Job> jobs, size_t atOnce) const {
  std::vector<Outcome> outcomes;
  std::deque<TemporaryFolder> folders;
  std::vector<std::function<int()>> children;
  for (Job& job : jobs) {
    refuseIdleSettings(job.launcher.settings);
    checkCode(code_, outcomes.emplace_back(Outcome{{job.launcher.board()}}).run.board);
    job.options.folder = std::filesystem::absolute(folders.emplace_back().path());
    children.emplace_back([&] {
      job.options.exportToEnvironment();
      setenv("HEDDLE_CODE", code_.empty() ? "sass" : code_.c_str(), !code_.empty());
      if (job.input) job.input->connect();
      if (job.isCaptured) {
        capture(STDOUT_FILENO, job.options.folder + outputName);
        capture(STDERR_FILENO, job.options.folder + errorsName);
      }
      return job.launcher.exec();
    });
  }
  const std::vector<int> statuses = runAndOutlive(children, atOnce);
  for (size_t index = 0; index < jobs.size(); ++index) {
    Outcome& outcome = outcomes[index];
    const std::string& folder = jobs[index].options.folder;
    outcome.waitStatus = statuses[index];
    outcome.output = take(folder + outputName);
    outcome.errors = take(folder + errorsName);
    outcome.run.profile = record::readJournals(folder);
  }
  return outcomes;
}

} // namespace heddle::cli
