#include "report/study/pipeline.h"

#include <algorithm>
#include <bit>

namespace heddle::report {

using record::WarpState;

char Passage::stageAt(int64_t clock) const {
  if (clock < fetch || clock > writeBack) return ' ';
  if (clock >= read) return clock == read ? 'R' : clock == writeBack ? 'W' : 'E';
  return clock == fetch ? 'F' : clock == fetch + 1 ? 'D' : '-';
}

std::optional<WarpState> Passage::stateAt(int64_t clock) const {
  if (clock < waitsFrom || clock > read) return std::nullopt;
  int64_t until = waitsFrom;
  for (const record::Issue::Wait& wait : issue->waits)
    if (clock < (until += wait.cycles)) return wait.state;
  return WarpState::Selected;
}

std::optional<std::pair<unsigned, unsigned>> Passage::lanesAt(int64_t clock) const {
  if (clock < read || clock >= read + issue->busyCycles) return std::nullopt;
  // A rate that is no power of two holds the last lanes a little longer.
  const int64_t steps = std::bit_floor(issue->busyCycles), step = std::min(clock - read, steps - 1);
  const unsigned first = step * warpSize / steps, end = (step + 1) * warpSize / steps;
  return std::pair(first, std::max(end, first + 1) - 1);
}

std::vector<Passage> passagesOf(const KernelStudy& kernel) {
  const auto& launches = kernel.totals.launches;
  const auto traced = std::ranges::find_if(
      launches, [](const record::Launch* launch) { return !launch->pipeline.empty(); });
  if (traced == launches.end()) return {};
  std::vector<Passage> passages;
  for (const record::Issue& issue : (*traced)->pipeline) {
    const auto read = static_cast<int64_t>(issue.cycle - (*traced)->firstIssue);
    const auto latency = static_cast<int64_t>(std::max(issue.done, issue.cycle) - issue.cycle);
    int64_t waited = 0, untilFetched = 0;
    for (const record::Issue::Wait& wait : issue.waits) {
      waited += wait.cycles;
      if (wait.state == WarpState::NoInstruction || wait.state == WarpState::BranchResolving)
        untilFetched = waited;
    }
    passages.push_back({&issue, read - waited, read - waited + untilFetched - 2, read,
                        read + std::max<int64_t>(latency - 1, 2)});
  }
  return passages;
}

int64_t busyClock(std::span<const Passage> passages) { return passages[passages.size() / 2].read; }

char letterOf(WarpState state) {
  constexpr std::string_view letters = "#nwsLpqqtBfbicdxzg?";
  static_assert(letters.size() == record::warpStateCount);
  return letters[static_cast<size_t>(state)];
}

} // namespace heddle::report
