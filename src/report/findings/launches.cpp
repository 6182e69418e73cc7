// Low occupancy, too small a grid, and a partial last wave.
#include "report/findings/findings.h"
#include "report/study/facts.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace heddle::report {
namespace {

using arch::Resource;

/// The shortest that the kernel could become, as a share of its working cycles, before a part of
/// the SMs in use, or one outside them, is the bound.
double floorOf(const KernelStudy& study, bool inSms) {
  double highest = 0;
  for (const Limit& limit : study.limits)
    if ((limit.isInSm() || limit.part == Limit::Part::L2) == inSms)
      highest = std::max(highest, study.load(limit));
  return highest / attainableLoad;
}

std::string occupancyFix(const KernelStudy& study) {
  const arch::Chip& chip = study.board.chip;
  const record::Launch& launch = study.totals.sum;
  const arch::Occupancy& occupancy = launch.occupancy;
  const uint32_t threads = launch.block.volume(), wanted = 2 * occupancy.blocks;
  if (occupancy.isLimitedBy(Resource::SharedMemory))
    return fmt::format("Use at most {} bytes of shared memory a block, not {}, for twice the "
                       "blocks; or put more threads in each block.",
                       grouped(double(chip.shared.perSm) / wanted - chip.shared.reservedPerBlock),
                       grouped(study.kernel.staticSharedBytes + launch.dynamicSharedBytes));
  if (occupancy.isLimitedBy(Resource::Registers))
    return fmt::format("Use at most {} registers, not {}, for twice the blocks: "
                       "__launch_bounds__({}, {}).",
                       maxRegistersPerThread(chip, threads, wanted), study.kernel.registers,
                       threads, wanted);
  return fmt::format("Use blocks of {} threads or more, not {}.",
                     warpSize * ((chip.sm.warps + occupancy.blocks - 1) / occupancy.blocks),
                     threads);
}

void findLowOccupancy(const KernelStudy& study, std::vector<Finding>& findings) {
  const record::Launch& launch = study.totals.sum;
  const arch::Occupancy& occupancy = launch.occupancy;
  const double slots = study.board.chip.sm.warps, possible = occupancy.warps / slots;
  const double waves = ratio(launch.grid.volume(), double(occupancy.blocks) * study.board.smCount);
  if (possible > 0.5 || waves <= 1 || study.verdict.bound != Verdict::Bound::Latency ||
      occupancy.isLimitedBy(Resource::Warps))
    return;
  const std::string limiter = occupancyLimiter(occupancy);
  Finding& finding = findings.emplace_back(Finding{
      "low_occupancy", "Low occupancy, limited by " + limiter,
      fmt::format("An SM holds {} and so {} of its {:.0f} warps, too few to hide the wait for {}.",
                  counted(occupancy.blocks, "block"), occupancy.warps, slots,
                  awaited(mainStall(launch.states))),
      occupancyFix(study), study.lines.front()});
  finding.line.cycles =
      study.totals.workingCycles() *
      (1 - std::max({possible, 1 / waves, floorOf(study, true), floorOf(study, false)}));
}

/// Other launches fill the room that this one leaves.
bool hasCompany(const record::Launch& launch, const std::vector<record::Launch>& all) {
  const auto overlaps = [&](const record::Launch& other) {
    return other.device == launch.device && other.start < launch.end && launch.start < other.end;
  };
  const size_t at = &launch - all.data();
  return (at > 0 && overlaps(all[at - 1])) || (at + 1 < all.size() && overlaps(all[at + 1]));
}

/// A fault of the grid's size, over all the launches that have it.
struct GridFault {
  const record::Launch* worst = nullptr;
  double highest = 0, cycles = 0;

  void add(const record::Launch& launch, double stake) {
    if (stake > highest) worst = &launch;
    highest = std::max(highest, stake);
    cycles += std::max(stake, 0.0);
  }
};

void findPoorGrids(const KernelStudy& study, const Study& whole, std::vector<Finding>& findings) {
  constexpr double leastShare = 0.15;
  const double sms = study.board.smCount;
  const double inSms = floorOf(study, true), outside = floorOf(study, false);
  GridFault small, partial;
  for (const record::Launch* launch : study.totals.launches) {
    if (hasCompany(*launch, whole.run.profile.launches)) continue;
    const double working = launch->cycles() - fixedCyclesOf(study.board, *launch);
    const double blocks = launch->grid.volume(), waves = blocks / (launch->occupancy.blocks * sms);
    // The share of the time that SMs had a block, and that their places for warps were taken.
    const double smsUsed = ratio(launch->smActiveCycles, working * sms);
    const double filled = ratio(launch->states.sum(), working * sms * launch->occupancy.warps);
    if (blocks < sms)
      small.add(*launch, working * (1 - std::max(blocks / sms, outside)));
    else if (waves <= 0.3 && study.verdict.bound == Verdict::Bound::Latency)
      small.add(*launch, working * (1 - std::max({waves, inSms, outside})));
    else if (waves > 1)
      partial.add(*launch, working * (1 - std::max({waves / std::ceil(waves), filled,
                                                    inSms * smsUsed, outside})));
  }

  const auto report = [&](const GridFault& fault, Finding finding) {
    finding.line = study.firstLine();
    finding.line.cycles = fault.cycles;
    findings.push_back(std::move(finding));
  };
  const auto room = [&](const GridFault& fault) { return fault.worst->occupancy.blocks * sms; };
  if (small.cycles > leastShare * study.totals.cycles)
    report(small,
           {"small_grid", "Too small a grid",
            fmt::format("The grid has {}, and the {:.0f} SMs have room for {}.",
                        counted(small.worst->grid.volume(), "block"), sms, grouped(room(small))),
            "Split the work over more blocks, with less for each thread; or run other kernels "
            "beside it, in streams."});
  if (partial.cycles > leastShare * study.totals.cycles) {
    const double blocks = partial.worst->grid.volume();
    report(partial,
           {"partial_wave", "Partial last wave",
            fmt::format("The board holds {} blocks at once, so {} make {:.2f} waves, and the last "
                        "{} run on a board that is mostly idle.",
                        grouped(room(partial)), grouped(blocks), blocks / room(partial),
                        grouped(std::fmod(blocks, room(partial)))),
            fmt::format("Launch a multiple of {} blocks, with a grid-stride loop; or many more, "
                        "smaller ones.",
                        grouped(room(partial)))});
  }
}

} // namespace

void examineLaunches(const KernelStudy& kernel, const Study& study,
                     std::vector<Finding>& findings) {
  findLowOccupancy(kernel, findings);
  findPoorGrids(kernel, study, findings);
}

} // namespace heddle::report
