#include "cli/profiler.h"

#include "record/journal.h"
#include "sass/tools.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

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

} // namespace

void Profiler::declare(Arguments& arguments) {
  arguments.option("--set", launcher.settings, "KEY=VALUE: change a setting of the board");
  arguments.option(
      "--cache-control", cacheControl_,
      "'all' empties the caches before each launch that finds the device idle; or 'none'");
  arguments.option("--code", code_,
                   "Time NVIDIA's machine code ('sass'), or that of Heddle's assembler ('heddle')");
  arguments.option("--kernel", options.kernel, "Time only kernels whose name contains this");
  arguments.option("--launch-skip", launchSkip_, "Run this many of those launches untimed first");
  arguments.option("--launch-count", launchCount_, "Then time at most this many");
  launcher.declare(arguments);
}

Profiler::Outcome Profiler::run(const std::function<void()>& inChild) {
  if (cacheControl_ != "all" && cacheControl_ != "none")
    fail("--cache-control takes 'all' or 'none', not '{}'", cacheControl_);
  refuseIdleSettings(launcher.settings);
  Outcome outcome{{launcher.board()}};
  checkCode(code_, outcome.run.board);
  const TemporaryFolder folder;
  options.folder = std::filesystem::absolute(folder.path());
  options.flushesCaches = cacheControl_ == "all";
  options.launchSkip = launchSkip_;
  if (launchCount_) options.launchCount = *launchCount_;
  outcome.waitStatus = runAndOutlive([&] {
    options.exportToEnvironment();
    setenv("HEDDLE_CODE", code_.empty() ? "sass" : code_.c_str(), !code_.empty());
    if (inChild) inChild();
    return launcher.exec();
  });
  outcome.run.profile = record::readJournals(options.folder);
  return outcome;
}

} // namespace heddle::cli
