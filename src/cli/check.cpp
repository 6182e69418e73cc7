#include "check/findings/finding.h"
#include "cli/child.h"
#include "cli/launcher.h"
#include "cli/outputs.h"
#include "support/files.h"
#include "support/message.h"

#include <unistd.h>

namespace heddle::cli {
namespace {

class Check : public Command {
  void declare(Arguments& arguments) override {
    arguments.flag("--leaks", reportsLeaks_, "Also report memory that is never freed");
    arguments.flag("-q,--quiet", isQuiet_, "Say nothing unless there is a finding");
    outputs_.declare(arguments);
    launcher_.declare(arguments);
  }

  int run() override {
    outputs_.check();
    const auto [journal, waitStatus] = runProgram();
    // A program that could not start has said why, and leaves old reports alone.
    if (!journal && waitStatus != 0) return passOn(waitStatus);

    std::vector findings = check::readJournal(journal.value_or(""));
    check::resolveHostFrames(findings);
    findings = check::fold(std::move(findings));
    for (const check::Finding& finding : findings) sayText(toText(finding));
    if (!isQuiet_ && !journal)
      say("nothing was checked: the program did not use CUDA");
    else if (!isQuiet_ || !findings.empty())
      say("{} finding{}", findings.size(), findings.size() == 1 ? "" : "s");
    outputs_.write(findings);
    return waitStatus == 0 && !findings.empty() ? 1 : passOn(waitStatus);
  }

  /// Gives the journal, unless the program's runtime never began it, and the status from waitpid.
  std::pair<std::optional<std::string>, int> runProgram() {
    // In memory, so that a full disk cannot lose findings.
    const Descriptor file = Descriptor::inMemory("findings");
    const std::string journal = fmt::format("/proc/{}/fd/{}", getpid(), file.number());
    const int waitStatus = runAndOutlive([&] {
      setenv(check::journalVariable, journal.c_str(), 1);
      setenv(check::leaksVariable, reportsLeaks_ ? "1" : "0", 1);
      return launcher_.exec();
    });
    const std::string text = readFile(journal);
    return {text.empty() ? std::nullopt : std::optional(text), waitStatus};
  }

  Launcher launcher_;
  Outputs<std::span<const check::Finding>> outputs_{
      {"--json", "Write the findings to this file as JSON", check::toJson},
      {"--sarif", "The same as SARIF", check::toSarif}};
  bool reportsLeaks_ = false, isQuiet_ = false;
};

const Registration<Check>
    registration("check", "Find memory errors, races and bad synchronisation in a CUDA program");

} // namespace
} // namespace heddle::cli
