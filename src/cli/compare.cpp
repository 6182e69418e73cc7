#include "cli/outputs.h"
#include "cli/profiler.h"
#include "report/formats.h"
#include "report/study/comparison.h"
#include "support/message.h"
#include "support/text.h"
#include "support/thread.h"

#include <unistd.h>

namespace heddle::cli {
namespace {

using Words = std::vector<std::string>;

constexpr size_t mostRuns = 256;

/// The values between commas, except those within a list's brackets. Throws `Error`.
Words alternatives(std::string_view option, std::string_view text) {
  Words values(1);
  int depth = 0;
  for (const char letter : text) {
    depth += (letter == '[') - (letter == ']');
    if (letter == ',' && depth == 0)
      values.emplace_back();
    else
      values.back() += letter;
  }
  for (std::string& value : values)
    if ((value = trim(value)).empty()) fail("{} has an empty value in '{}'", option, text);
  return values;
}

/// A run, and the choices that set it apart.
struct Plan {
  Profiler::Job job;
  Words labels;
};

/// Makes each plan into one for each value.
template <class Apply>
void vary(std::vector<Plan>& plans, const Words& values, Apply apply) {
  if (values.empty()) return;
  if (plans.size() * values.size() > mostRuns)
    fail("these choices make more than {} runs", mostRuns);
  std::vector<Plan> varied;
  for (const Plan& plan : plans) {
    for (const std::string& value : values) {
      apply(varied.emplace_back(plan).job.launcher, value);
      if (values.size() > 1) varied.back().labels.push_back(value);
    }
  }
  plans = std::move(varied);
}

class Compare : public Command {
  void declare(Arguments& arguments) override {
    outputs_.declare(arguments);
    arguments.option(
        "-gencode", gencodes_,
        "arch=compute_XY,code=sm_XY: build a .cu file for this target. May be repeated");
    arguments.option("-arch", architectures_, "The same in short, as in sm_13,sm_20");
    arguments.option("-j,--jobs", jobs_, "Runs at a time; one for each core by default");
    profiler_.declare(arguments);
  }

  std::vector<Plan> makePlans() const {
    std::vector<Plan> plans{{profiler_.job()}};
    const Launcher& asked = profiler_.launcher;
    plans[0].job.launcher.settings.clear();
    const bool isOneFile = access(asked.gpu.c_str(), F_OK) == 0;
    vary(plans, isOneFile ? Words{asked.gpu} : alternatives("--gpu", asked.gpu),
         [](Launcher& launcher, const std::string& gpu) { launcher.gpu = gpu; });

    Words targets = gencodes_;
    for (const std::string& list : architectures_)
      for (const std::string& name : alternatives("-arch", list)) targets.push_back(name);
    if (!targets.empty() && !asked.buildsProgram())
      fail("-gencode and -arch need a .cu file, which is built once for each target");
    vary(plans, targets, [](Launcher& launcher, const std::string& target) {
      launcher.targetFlags = {(target.find('=') == std::string::npos ? "-arch=" : "-gencode=") +
                              target};
    });

    for (const std::string& sweep : asked.settings) {
      const size_t values = sweep.find('=') + 1;
      Words settings = alternatives("--set", std::string_view(sweep).substr(values));
      for (std::string& setting : settings) setting.insert(0, sweep, 0, values);
      vary(plans, settings, [](Launcher& launcher, const std::string& setting) {
        launcher.settings.push_back(setting);
      });
    }
    if (plans.size() < 2)
      fail("there is nothing to compare; give several boards (--gpu gtx280,gtx480), targets "
           "(-arch sm_13,sm_20) or values (--set l2.size=256K,768K)");
    return plans;
  }

  int run() override {
    if (jobs_ == 0) fail("--jobs must be at least 1");
    outputs_.check();
    const std::vector<Plan> plans = makePlans();
    const SharedInput input;
    std::vector<Profiler::Job> jobs;
    for (const Plan& plan : plans) {
      jobs.push_back(plan.job);
      jobs.back().input = &input;
      jobs.back().isCaptured = true;
    }

    std::vector<report::Comparison::Variant> variants;
    int status = 0;
    bool hasResults = false;
    for (Profiler::Outcome& outcome : profiler_.run(jobs, jobs_)) {
      const Plan& plan = plans[variants.size()];
      hasResults |= outcome.waitStatus == 0 || !outcome.run.profile.launches.empty();
      const auto& variant = variants.emplace_back(report::Comparison::Variant{
          join(plan.labels, " "), plan.job.launcher.settings, plan.job.launcher.targetFlags,
          std::make_unique<report::Run>(std::move(outcome.run)), shellStatus(outcome.waitStatus),
          std::move(outcome.output), std::move(outcome.errors)});
      if (status == 0) status = variant.status;
      if (variant.status != 0) say("{} failed with status {}", variant.label, variant.status);
      if (!variant.errors.empty()) say("{} said:\n{}", variant.label, trim(variant.errors));
    }
    if (!hasResults) return status;
    const report::Comparison comparison(std::move(variants));
    std::fputs(report::text(comparison).c_str(), stdout);
    outputs_.write(comparison);
    return status;
  }

  Profiler profiler_;
  Outputs<const report::Comparison&> outputs_{
      {"--json", "Write the comparison to this file as JSON", report::json},
      {"--html", "Write it as a page with charts", report::html}};
  Words gencodes_, architectures_;
  unsigned jobs_ = availableCpus();
};

const Registration<Compare>
    registration("compare",
                 "Compare a program on boards (--gpu A,B), targets or settings (--set KEY=1,2)");

} // namespace
} // namespace heddle::cli
