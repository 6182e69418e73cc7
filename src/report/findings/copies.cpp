// Copies that could overlap with kernels, or that cost more than the kernels save.
#include "arch/microarchitecture.h"
#include "report/findings/findings.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::report {
namespace {

/// The kernels' work on a CPU of the board's day, with all its cores: about a thirtieth of the
/// board's arithmetic, and an eighth of its bandwidth.
double hostSeconds(const Study& study) {
  const arch::Board& board = study.run.board;
  const double instructionRate = hertzOf(board) * board.smCount * board.chip.sm.cores / 30;
  double seconds = 0;
  for (const KernelStudy& kernel : study.kernels) {
    const record::Launch& sum = kernel.totals.sum;
    const double bytes = std::min(requestedBytes(sum), 2 * dramBytes(sum));
    double instructions = sum.total(record::Count::Threads);
    for (const Arithmetic& kind : arithmeticOf(board, sum))
      instructions = std::max(instructions, kind.operations / 2);
    seconds += std::max(instructions / instructionRate, bytes / (board.bytesPerSecond() / 8));
  }
  return seconds;
}

} // namespace

std::vector<Finding> copyFindings(const Study& study) {
  constexpr double leastShare = 0.15;
  const record::Profile& profile = study.run.profile;
  const arch::Board& board = study.run.board;
  const Activity& activity = study.activity;
  // With launches left out there is no telling what the copies were for.
  if (study.kernels.empty() || profile.untimedLaunches != 0) return {};
  double bytes = 0, pageableBytes = 0;
  for (const record::Transfer& transfer : profile.transfers) {
    if (!crossesBus(transfer)) continue;
    bytes += transfer.bytes;
    pageableBytes += transfer.isPageable ? transfer.bytes : 0;
  }
  // Splitting or dropping a copy that takes no longer than a few calls gains nothing.
  const arch::HostLink& host = board.chip.micro->host;
  if (bytes / (1e6 * host.pinnedMegabytes) < 5e-9 * (host.callNs + host.latencyNs)) return {};

  const KernelStudy& main = *std::ranges::max_element(
      study.kernels, {}, [](const KernelStudy& kernel) { return kernel.totals.cycles; });
  std::vector<Finding> findings;
  const auto report = [&](Finding finding, double cycles) {
    if (cycles < leastShare * activity.end || main.origins.empty()) return;
    finding.line = main.firstLine();
    finding.line.cycles = cycles;
    findings.push_back(std::move(finding));
  };
  const double exposed = activity.inEither - activity.inKernels;
  const std::string times = fmt::format("Copies of {} take {} and kernels {}", scaled(bytes, "B"),
                                        duration(study.seconds(activity.inCopies)),
                                        duration(study.seconds(activity.inKernels)));
  const bool isPageable = pageableBytes > bytes / 2;

  const double onHost = hostSeconds(study);
  if (exposed > activity.inKernels && study.seconds(activity.inEither) > onHost)
    report({"copy_cost", "Copies cost more than the kernels save",
            fmt::format("{}. A CPU of the board's day would do the work in about {}, with no copy.",
                        times, duration(onHost)),
            fmt::format("Keep the data on the device over more kernels, make it there, or leave "
                        "this step on the CPU.{}",
                        isPageable ? " Pinned memory (cudaMallocHost) copies faster." : "")},
           exposed);
  const double overlap = activity.inCopies - exposed;
  if (const double possible = std::min(activity.inCopies, activity.inKernels);
      board.copyEngines != 0 && overlap < possible / 4)
    report({"copy_overlap", "Copies could overlap with kernels",
            fmt::format("{}, and they overlap for {}. The board has {} that can work beside them.",
                        times, duration(study.seconds(overlap)),
                        counted(board.copyEngines, "copy engine")),
            fmt::format("Split the data into chunks, and give each its own stream, with "
                        "cudaMemcpyAsync{}.",
                        isPageable ? " from pinned memory (cudaMallocHost)" : "")},
           possible - overlap);
  return findings;
}

} // namespace heddle::report
