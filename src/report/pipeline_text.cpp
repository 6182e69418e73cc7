#include "report/formats.h"
#include "report/study/pipeline.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace heddle::report {
namespace {

constexpr size_t instructionColumns = 44;

class WindowText {
public:
  WindowText(const KernelStudy& kernel, std::vector<Passage> passages, int64_t start, int64_t end)
      : kernel_(kernel), passages_(std::move(passages)), start_(start), end_(end) {
    std::erase_if(passages_, [&](const Passage& passage) {
      return passage.waitsFrom >= end || passage.read + passage.issue->busyCycles < start;
    });
    for (const Passage& passage : passages_) warps_ = std::max(warps_, passage.issue->warp + 1);
  }

  std::string make() {
    std::string text = fmt::format("{:>7}  {:<{}}  {}\n", "Clock", "Warps", warps_,
                                   "Scheduler: the warp that it picks, its lane mask and its "
                                   "instruction; then [unit.group warp lanes]");
    for (int64_t clock = start_; clock < end_; ++clock) text += clockRows(clock);
    return text + legend() + '\n' + stages();
  }

private:
  std::string instructionOf(const Passage& passage) const {
    return printable(kernel_.kernel.instructions[passage.issue->instruction].text,
                     instructionColumns);
  }

  std::string clockRows(int64_t clock) {
    std::string states(warps_, ' '), units;
    std::vector<std::string> picks;
    for (const Passage& passage : passages_) {
      const record::Issue& issue = *passage.issue;
      if (const auto state = passage.stateAt(clock))
        states[issue.warp] = letterOf(*seen_.insert(*state).first);
      if (passage.read == clock)
        picks.push_back(fmt::format("{}: w{:<2} {:08x} {}", issue.scheduler, issue.warp,
                                    issue.lanes, instructionOf(passage)));
      if (const auto lanes = passage.lanesAt(clock))
        units += fmt::format(" [{}.{} w{} {}-{}]", name(issue.unit), issue.group, issue.warp,
                             lanes->first, lanes->second);
    }
    if (picks.empty()) picks.emplace_back();
    std::string rows;
    for (const std::string& pick : picks) {
      const bool isFirst = rows.empty();
      rows += fmt::format("{:>7}  {:<{}}  {:<{}}{}", isFirst ? std::to_string(clock) : "",
                          isFirst ? states : "", warps_, pick, instructionColumns + 16,
                          isFirst ? units : "");
      rows.erase(rows.find_last_not_of(' ') + 1) += '\n';
    }
    return rows;
  }

  std::string legend() const {
    std::string text;
    for (const record::WarpState state : seen_)
      text += state == record::WarpState::Selected
                  ? fmt::format("{:>10}  issues\n", letterOf(state))
                  : fmt::format("{:>10}  waits for {} ({})\n", letterOf(state), awaited(state),
                                name(state));
    return text;
  }

  std::string stages() const {
    std::string text = "  F fetch, D decode, - waiting to issue, R operand read, E execute, W "
                       "write-back\n";
    for (const Passage& passage : passages_) {
      if (passage.read < start_ || passage.read >= end_) continue;
      std::string row;
      for (int64_t clock = start_; clock < end_; ++clock) row += passage.stageAt(clock);
      text += fmt::format("  w{:<2} |{}| {}\n", passage.issue->warp, row, instructionOf(passage));
    }
    return text;
  }

  const KernelStudy& kernel_;
  std::vector<Passage> passages_;
  const int64_t start_, end_;
  uint32_t warps_ = 5; // As wide as the heading.
  std::set<record::WarpState> seen_;
};

} // namespace

std::string pipelineText(const Study& study, std::optional<uint64_t> start, uint64_t clocks) {
  std::string text;
  for (const KernelStudy& kernel : study.kernels) {
    std::vector<Passage> passages = passagesOf(kernel);
    text += fmt::format("\nThe pipeline of SM 0 in the first launch of {}",
                        printable(kernel.name, 200));
    if (passages.empty()) {
      text += " is idle by then; try a lower --pipeline-start.\n";
      continue;
    }
    const int64_t first = start ? int64_t(*start) : busyClock(passages);
    const int64_t end = std::min<int64_t>(first + clocks, passages.back().writeBack + 1);
    text += fmt::format(", clocks {} to {}\n", first, end - 1) +
            WindowText(kernel, std::move(passages), first, end).make();
  }
  return text;
}

} // namespace heddle::report
