// Uncoalesced access, bank conflicts, spills and atomic contention.
#include "arch/microarchitecture.h"
#include "report/findings/findings.h"
#include "report/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace heddle::report {
namespace {

using record::Count;
using record::Counts;
using record::Kind;

/// `fractionOf` gives the waste of each instruction of those kinds.
template <class FractionOf>
Waste wasteOf(const KernelStudy& study, Waste::Of of, std::initializer_list<Kind> kinds,
              FractionOf fractionOf) {
  Waste waste(study, of);
  for (size_t at = 0; at < study.costs.size(); ++at)
    if (std::ranges::count(kinds, study.kernel.instructions[at].kind) != 0)
      waste.add(at, fractionOf(at, study.counts(at)));
  return waste;
}

double usedShare(const Counts& counts) {
  return ratio(counts[Count::BytesWanted], double(counts[Count::Sectors]) * record::sectorBytes);
}

/// For one request. Up to compute capability 1.3, each half of a warp has its own.
double fewestTransactions(const arch::Chip& chip, const Counts& counts) {
  constexpr double widest = 128, halfWarp = warpSize / 2.0;
  const auto mean = [&](Count count) { return ratio(counts[count], counts[Count::Requests]); };
  const bool byHalves = chip.micro->l1.coalescing <= arch::Coalescing::Segments;
  return std::max({1.0, mean(Count::BytesWanted) / widest,
                   byHalves ? std::ceil(mean(Count::ThreadsOn) / halfWarp) : 1});
}

void findUncoalesced(const KernelStudy& study, std::vector<Finding>& findings) {
  const arch::Chip& chip = study.board.chip;
  const record::Launch& sum = study.totals.sum;
  // Half is lost by a stencil's neighbours too, but then the caches keep it from DRAM.
  const double least = dramBytes(sum) > 1.4 * requestedBytes(sum) ? 0.45 : 0.6;
  const Waste waste = wasteOf(study, Waste::Of::Traffic, {Kind::GlobalLoad, Kind::GlobalStore},
                              [&](size_t, const Counts& counts) {
                                if (counts[Count::Requests] == 0) return 0.0;
                                const double needed = ratio(fewestTransactions(chip, counts) *
                                                                counts[Count::Requests],
                                                            counts[Count::Transactions]);
                                const double excess = needed >= 1 ? 0 : 1 - usedShare(counts);
                                return excess >= least ? excess : 0;
                              });
  if (waste.isEmpty()) return;
  const Counts counts = waste.worstCounts();
  const bool isStrict = chip.micro->l1.coalescing == arch::Coalescing::Strict;
  findings.push_back(waste.finding(
      "uncoalesced", "Uncoalesced access",
      fmt::format("A warp's access takes {:.1f} transactions where {:.0f} would do, and {} of the "
                  "bytes moved are wanted.",
                  ratio(counts[Count::Transactions], counts[Count::Requests]),
                  fewestTransactions(chip, counts), percent(usedShare(counts))),
      fmt::format("Have neighbouring threads touch neighbouring addresses{}: index by threadIdx.x "
                  "last, use a structure of arrays, or reorder in shared memory.",
                  isStrict ? ", in order and from a multiple of 64 bytes" : "")));
}

void findConflicts(const KernelStudy& study, std::vector<Finding>& findings) {
  const auto conflicts = [](size_t, const Counts& counts) {
    const double share = ratio(counts[Count::Conflicts], counts[Count::Passes]);
    const bool collides = 2 * counts[Count::Collisions] > counts[Count::ThreadsOn];
    return share >= 0.25 && !collides ? share : 0;
  };
  const auto evidence = [](const Waste& waste, std::string_view cause) {
    const Counts counts = waste.worstCounts();
    return fmt::format("A warp's access takes {:.1f} passes where {:.0f} would do, as {}.",
                       ratio(counts[Count::Passes], counts[Count::Executed]),
                       std::max(1.0, ratio(counts[Count::Passes] - counts[Count::Conflicts],
                                           counts[Count::Executed])),
                       cause);
  };
  const uint32_t banks = study.board.chip.shared.banks;
  if (const Waste waste =
          wasteOf(study, Waste::Of::Traffic, {Kind::SharedLoad, Kind::SharedStore}, conflicts);
      !waste.isEmpty())
    findings.push_back(waste.finding(
        "bank_conflicts", "Bank conflicts",
        evidence(waste, fmt::format("its lanes meet in some of the {} banks", banks)),
        fmt::format("Make the stride between neighbouring threads an odd number of words: pad "
                    "each row, as in tile[{}][{}].",
                    banks, banks + 1)));
  if (const Waste waste = wasteOf(study, Waste::Of::Instructions, {Kind::Constant}, conflicts);
      !waste.isEmpty())
    findings.push_back(
        waste.finding("constant_conflicts", "Scattered constant reads",
                      evidence(waste, "the constant cache serves one address at a time"),
                      "Keep a table that lanes index differently in shared or global memory."));
}

/// A local access that the PTX did not ask for is the assembler's spill.
void findLocalMemory(const KernelStudy& study, std::vector<Finding>& findings) {
  const record::Kernel& kernel = study.kernel;
  const auto isArray = [&](size_t at) {
    const std::string_view line = study.sources.ptx(kernel, study.origins[at].ptxLine);
    return mnemonicOf(line).find(".local") != std::string_view::npos;
  };
  for (const bool arrays : {false, true}) {
    double accesses = 0;
    const Waste waste = wasteOf(study, Waste::Of::Instructions, {Kind::LocalLoad, Kind::LocalStore},
                                [&](size_t at, const Counts& counts) {
                                  if (isArray(at) != arrays) return 0;
                                  accesses += counts[Count::Executed];
                                  return 1;
                                });
    if (waste.isEmpty()) continue;
    const std::string evidence = fmt::format(
        "A thread has {} and {} bytes of local memory, which lies off the chip. Its loads and "
        "stores are {} of the instructions executed.",
        counted(kernel.registers, "register"), grouped(kernel.stackBytes),
        percent(accesses, study.totals.sum.total(Count::Executed)));
    findings.push_back(
        arrays ? waste.finding("local_array", "Array in local memory", evidence,
                               "Index it only by constants, with #pragma unroll, so that it can "
                               "live in registers; or move it to shared memory.")
               : waste.finding("spills", "Register spills", evidence,
                               "Allow more registers (__launch_bounds__, -maxrregcount), or keep "
                               "fewer values alive: unroll less, or split the kernel."));
  }
}

void findContention(const KernelStudy& study, std::vector<Finding>& findings) {
  const auto collided = [](const Counts& counts) {
    return ratio(counts[Count::Collisions], counts[Count::ThreadsOn]);
  };
  const auto repeated = [](const Counts& counts) {
    return ratio(counts[Count::Repeats], counts[Count::Requests]);
  };
  const Waste waste = wasteOf(study, Waste::Of::Traffic, {Kind::GlobalAtomic, Kind::SharedAtomic},
                              [&](size_t, const Counts& counts) {
                                const double share = std::max(collided(counts), repeated(counts));
                                return share >= 0.4 ? share : 0;
                              });
  if (waste.isEmpty()) return;
  const Counts counts = waste.worstCounts();
  const std::string evidence =
      collided(counts) >= 0.4
          ? fmt::format("{} of the lanes wait for another in their warp with the same address",
                        percent(collided(counts)))
          : fmt::format("{} of them go to the same cache line as the one before, from another warp",
                        percent(repeated(counts)));
  findings.push_back(waste.finding(
      "atomic_contention", "Atomic contention",
      fmt::format("Atomics on one address take turns. Warps execute {} here, and {}.",
                  grouped(study.each(counts[Count::Executed])), evidence),
      "Combine values first, in each thread and then in the warp or block, and make one atomic for "
      "each block; or spread them over several copies."));
}

} // namespace

void examineAccesses(const KernelStudy& kernel, std::vector<Finding>& findings) {
  findUncoalesced(kernel, findings);
  findConflicts(kernel, findings);
  findLocalMemory(kernel, findings);
  findContention(kernel, findings);
}

} // namespace heddle::report
