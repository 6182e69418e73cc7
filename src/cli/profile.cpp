#include "cli/outputs.h"
#include "cli/profiler.h"
#include "report/formats.h"
#include "support/message.h"
#include "support/text.h"
#include "support/thread.h"

#include <unistd.h>

#include <charconv>
#include <cmath>
#include <cstdio>

namespace heddle::cli {
namespace {

constexpr int overBudgetStatus = 3;
constexpr unsigned pageClocks = 4000, mostPipelineClocks = 1000;

double parseSeconds(const std::string& text) {
  const std::string_view whole = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(whole.begin(), whole.end(), number);
  const std::string unit = toLower(trim({end, whole.end()}));
  for (const auto& [name, seconds] :
       {std::pair("s", 1.0), {"ms", 1e-3}, {"us", 1e-6}, {"µs", 1e-6}, {"μs", 1e-6}, {"ns", 1e-9}})
    if (unit == name && error == std::errc{} && std::isnormal(number * seconds) && number > 0)
      return number * seconds;
  fail("--budget takes a time above zero with its unit (s, ms, us or ns), such as 2ms, not '{}'",
       text);
}

class Profile : public Command {
  void declare(Arguments& arguments) override {
    outputs_.declare(arguments);
    arguments.flag(
        "--bounds", testsBounds_,
        "Run again with perfect memory, with free arithmetic, and with no bank conflicts");
    arguments.option(
        "--budget", budget_,
        "A time such as 2ms: show what it affords, and exit with 3 if kernels take more");
    arguments.flag("--pipeline", showsPipeline_, "Print a window of one SM's pipeline");
    arguments.option("--pipeline-start", pipelineStart_,
                     "The window's first clock, from the SM's first issue; a busy one by default");
    arguments.option("--pipeline-clocks", pipelineClocks_, "Its length; 32 by default");
    profiler_.declare(arguments);
  }

  int run() override {
    outputs_.check();
    const double budget = budget_.empty() ? 0 : parseSeconds(budget_);
    if (pipelineClocks_ < 1 || pipelineClocks_ > mostPipelineClocks)
      fail("--pipeline-clocks must be from 1 to {}, not {}", mostPipelineClocks, pipelineClocks_);
    Profiler::Job job = profiler_.job();
    job.options.pipelineStart = pipelineStart_.value_or(0);
    if (showsPipeline_ || outputs_.isWanted("--html")) job.options.pipelineCycles = pageClocks;
    if (testsBounds_) input_.emplace();
    if (input_ && !isatty(STDIN_FILENO)) job.input = &*input_;

    const Profiler::Outcome outcome = std::move(profiler_.run({job}, 1).front());
    const record::Profile& profile = outcome.run.profile;
    // A program that could not start has said why, and leaves old reports alone.
    if (outcome.waitStatus != 0 && profile.launches.empty() && profile.transfers.empty())
      return passOn(outcome.waitStatus);

    report::Study study(outcome.run);
    if (testsBounds_ && !profile.launches.empty() && !WIFSIGNALED(outcome.waitStatus))
      testBounds(study);
    if (budget != 0) study.setBudget(budget);
    std::fputs(report::text(study).c_str(), stderr);
    if (showsPipeline_)
      std::fputs(report::pipelineText(study, pipelineStart_, pipelineClocks_).c_str(), stderr);
    outputs_.write(study);
    if (outcome.waitStatus != 0 || !study.budget) return passOn(outcome.waitStatus);
    if (profile.launches.empty()) fail("no launch was timed, so the budget guards nothing");
    return study.budget->isOver() ? overBudgetStatus : 0;
  }

  void testBounds(report::Study& study) const {
    constexpr std::array<std::pair<const char*, record::Ideals>, 3> tests{
        {{"perfect memory", {.memory = true}},
         {"free arithmetic", {.arithmetic = true}},
         {"no bank conflicts", {.banks = true}}}};
    std::vector<Profiler::Job> jobs;
    for (const auto& [name, ideals] : tests) {
      Profiler::Job& job = jobs.emplace_back(profiler_.job());
      job.options.ideals = ideals;
      job.input = &*input_;
      job.isCaptured = true;
    }
    const auto reruns = profiler_.run(jobs, availableCpus());
    for (size_t index = 0; index < tests.size(); ++index)
      if (!study.addBoundingTest(tests[index].first, reruns[index].run))
        say("the run with {} is left out, as it did not make the same launches",
            tests[index].first);
  }

  Profiler profiler_;
  Outputs<const report::Study&> outputs_{
      {"--json", "Write each launch's metrics, and the findings, to this file as JSON",
       report::json},
      {"--csv", "Write each launch's metrics as CSV", report::csv},
      {"--html", "Write a page with charts, listings and the pipeline", report::html},
      {"--trace", "Write the timeline as a Chrome trace, for Perfetto", report::trace}};
  bool testsBounds_ = false, showsPipeline_ = false;
  std::string budget_;
  std::optional<unsigned> pipelineStart_;
  unsigned pipelineClocks_ = 32;
  std::optional<SharedInput> input_;
};

const Registration<Profile> registration("profile",
                                         "Run a CUDA program on the cycle-level model of a board");

} // namespace
} // namespace heddle::cli
