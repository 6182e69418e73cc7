#include "report/study/study.h"

#include "report/findings/findings.h"

#include <algorithm>

namespace heddle::report {

using Direction = record::Transfer::Direction;

namespace {

using Spans = std::multimap<uint64_t, uint64_t>;

double covered(const Spans& spans) {
  uint64_t cycles = 0, reached = 0;
  for (const auto& [start, end] : spans) {
    cycles += std::max(end, reached) - std::max(start, reached);
    reached = std::max(end, reached);
  }
  return cycles;
}

Activity activityOf(const record::Profile& profile) {
  Spans kernels, copies;
  uint64_t end = 0;
  for (const record::Launch& launch : profile.launches)
    end = std::max(end, kernels.emplace(launch.start, launch.end)->second);
  for (const record::Transfer& transfer : profile.transfers) {
    end = std::max(end, transfer.end);
    if (crossesBus(transfer)) copies.emplace(transfer.start, transfer.end);
  }
  Activity activity{double(end), covered(kernels), covered(copies)};
  kernels.merge(copies);
  activity.inEither = covered(kernels);
  return activity;
}

} // namespace

Study::Study(const Run& run) : run(run), sources(run.profile), activity(activityOf(run.profile)) {
  for (Totals& totals : totalsOf(run)) {
    if (totals.launches.empty()) continue;
    KernelStudy& kernel = kernels.emplace_back(run, std::move(totals), sources);
    kernel.findings = findingsOf(kernel, *this);
  }
  findings = copyFindings(*this);
}

bool Study::addBoundingTest(std::string_view name, const Run& rerun) {
  // Kernels of different streams may first start in another order, but are queued in the same one.
  const std::vector<record::Launch>&ours = run.profile.launches, &theirs = rerun.profile.launches;
  if (!std::ranges::equal(ours, theirs, [&](const record::Launch& a, const record::Launch& b) {
        return a.grid == b.grid && run.kernelOf(a).symbol == rerun.kernelOf(b).symbol;
      }))
    return false;
  for (KernelStudy& kernel : kernels) {
    BoundingTest& test = kernel.boundingTests.emplace_back(BoundingTest{name});
    for (const record::Launch* launch : kernel.totals.launches)
      test.cycles += theirs[launch - ours.data()].cycles();
  }
  return true;
}

void Study::setBudget(double allowed) {
  const arch::Board& board = run.board;
  budget = {allowed, seconds(activity.inKernels)};
  std::vector<Budget::Item>& items = budget->items;
  for (const Arithmetic& kind : arithmeticOf(board, {}))
    items.push_back({std::string(kind.name) + " operations", "", kind.perSecond * allowed});
  items.push_back({"DRAM bytes", "B", board.bytesPerSecond() * allowed});
  for (const KernelStudy& kernel : kernels) {
    auto item = items.begin();
    for (const Arithmetic& kind : arithmeticOf(board, kernel.totals.sum))
      item++->spent += kind.operations;
    item->spent += dramBytes(kernel.totals.sum);
  }
  // FP32 and bytes are what a budget is drawn up in, even where none are spent.
  items.erase(std::remove_if(items.begin() + 1, items.end() - 1,
                             [](const Budget::Item& item) { return item.spent == 0; }),
              items.end() - 1);
}

bool crossesBus(const record::Transfer& transfer) {
  return transfer.direction == Direction::ToDevice || transfer.direction == Direction::ToHost;
}

std::string_view name(Direction direction) {
  constexpr std::array names{"copy to device", "copy to host", "copy on device",
                             "copy on host",   "copy to peer", "fill"};
  return names[static_cast<size_t>(direction)];
}

} // namespace heddle::report
