#include "report/study/facts.h"

#include "report/words.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace heddle::report {

using record::Count;
using record::Kind;
using record::Traffic;
using record::WarpState;

namespace {

class KernelFacts {
public:
  explicit KernelFacts(const KernelStudy& study) : study_(study), sum_(study.totals.sum) {}

  std::vector<Fact> make() && {
    const record::Kernel& kernel = study_.kernel;
    const uint32_t warps = study_.board.chip.sm.warps;
    addBoundingTests();
    add("Time", "{} cycles, {}; {} cycles start and end the launch", each(study_.totals.cycles),
        duration(study_.each(study_.seconds())), each(study_.totals.fixedCycles));
    add("Code", "{} for sm_{}; {} registers, {} bytes shared, {} bytes local",
        kernel.isSass ? "NVIDIA's machine code" : "from Heddle's assembler", kernel.realTarget,
        kernel.registers, grouped(kernel.staticSharedBytes + sum_.dynamicSharedBytes),
        grouped(kernel.stackBytes));
    add("Occupancy", "{} achieved, {} possible (limited by {})", percent(study_.warps(), warps),
        percent(sum_.occupancy.warps, warps), occupancyLimiter(sum_.occupancy));
    addInstructions();
    addAccesses();
    addMemory();
    addStates();
    return std::move(facts_);
  }

private:
  template <class... Args>
  void add(std::string_view label, fmt::format_string<Args...> format, Args&&... args) {
    facts_.push_back({std::string(label), fmt::vformat(format, fmt::make_format_args(args...))});
  }
  std::string each(double total) const { return grouped(study_.each(total)); }
  std::string rate(double total, std::string_view unit) const {
    return scaled(total / study_.seconds(), unit);
  }

  void addBoundingTests() {
    const double cycles = study_.totals.cycles;
    const char* label = "Bounds";
    for (const BoundingTest& test : study_.boundingTests)
      add(std::exchange(label, ""), "with {}: {} cycles, {} {}", test.name, each(test.cycles),
          percent(std::abs(cycles - test.cycles), cycles), test.cycles > cycles ? "more" : "saved");
  }

  void addInstructions() {
    const uint64_t executed = sum_.total(Count::Executed);
    add("Instructions",
        "{} by warps, with {:.1f} lanes active; IPC {:.2f} an SM; {} of branches uniform",
        each(executed), ratio(sum_.total(Count::Threads), executed),
        ratio(executed, sum_.smActiveCycles), percent(branchEfficiency(sum_), 100));
    std::vector<std::string> rates;
    for (const Arithmetic& kind : arithmeticOf(study_.board, sum_))
      if (kind.operations != 0 && kind.name != "Integer" && kind.name != "Special")
        rates.push_back(fmt::format("{} {}, {} of the peak", kind.name,
                                    rate(kind.operations, "FLOP/s"),
                                    percent(kind.operations, kind.perSecond * study_.seconds())));
    if (!rates.empty()) add("Arithmetic", "{}", join(rates, "; "));
  }

  void addAccesses() {
    for (const auto& [label, kind] : {std::pair("Global loads", Kind::GlobalLoad),
                                      {"Global stores", Kind::GlobalStore},
                                      {"Atomics", Kind::GlobalAtomic},
                                      {"Local loads", Kind::LocalLoad},
                                      {"Local stores", Kind::LocalStore},
                                      {"Textures", Kind::Texture}}) {
      const record::Counts& counts = sum_.of(kind);
      if (const uint64_t requests = counts[Count::Requests])
        add(label, "{} requests of {:.1f} transactions; {} of the bytes moved are wanted",
            each(requests), ratio(counts[Count::Transactions], requests),
            percent(std::min(1.0, ratio(counts[Count::BytesWanted],
                                        double(counts[Count::Sectors]) * record::sectorBytes))));
    }
    record::Counts shared;
    for (const Kind kind : {Kind::SharedLoad, Kind::SharedStore, Kind::SharedAtomic})
      shared += sum_.of(kind);
    if (shared[Count::Passes] != 0)
      add("Shared memory", "{} passes, {} of them for bank conflicts", each(shared[Count::Passes]),
          each(shared[Count::Conflicts]));
  }

  void addMemory() {
    const record::TrafficCounts& traffic = sum_.traffic;
    std::vector<std::string> rates;
    for (const auto& [label, hits, lookups] :
         {std::tuple("L1", Traffic::L1Hits, Traffic::L1Sectors),
          {"texture", Traffic::TextureHits, Traffic::TextureSectors},
          {"L2", Traffic::L2Hits, Traffic::L2Sectors},
          {"TLB", Traffic::TlbHits, Traffic::TlbLookups},
          {"DRAM row", Traffic::DramRowHits, Traffic::DramAccesses}})
      if (traffic[lookups] != 0)
        rates.push_back(fmt::format("{} {}", label, percent(traffic[hits], traffic[lookups])));
    if (rates.empty()) return;
    add("Hit rates", "{}", join(rates, ", "));
    add("DRAM", "{}, {} of the peak; threads requested {}", rate(dramBytes(sum_), "B/s"),
        percent(dramBytes(sum_), study_.seconds() * study_.board.bytesPerSecond()),
        rate(requestedBytes(sum_), "B/s"));
  }

  void addStates() {
    constexpr double smallestShare = 0.03;
    std::multimap<uint64_t, WarpState, std::greater<>> ranked;
    for (size_t index = 0; index < record::warpStateCount; ++index)
      ranked.emplace(sum_.states.values[index], static_cast<WarpState>(index));
    std::vector<std::string> shares;
    for (const auto& [cycles, state] : ranked)
      if (ratio(cycles, sum_.states.sum()) >= smallestShare)
        shares.push_back(fmt::format("{} {} ({})", percent(cycles, sum_.states.sum()),
                                     plainName(state), name(state)));
    add("Warp cycles", "{}", join(shares, ", "));
  }

  const KernelStudy& study_;
  const record::Launch& sum_;
  std::vector<Fact> facts_;
};

std::string stakeText(double cycles, double share) {
  return fmt::format("{} cycles at stake ({})", grouped(cycles), percent(share));
}

} // namespace

std::vector<Fact> factsOf(const KernelStudy& kernel) { return KernelFacts(kernel).make(); }

std::vector<Fact> factsOf(const Study& study) {
  const record::Profile& profile = study.run.profile;
  double inTransfers = 0;
  for (const record::Transfer& transfer : profile.transfers)
    inTransfers += transfer.end - transfer.start;
  const auto taking = [&](size_t count, double cycles) {
    return fmt::format("{}, taking {}", grouped(count), duration(study.seconds(cycles)));
  };
  std::vector<Fact> facts{{"Launches", taking(profile.launches.size(), study.activity.inKernels)},
                          {"Copies, fills", taking(profile.transfers.size(), inTransfers)}};
  if (profile.untimedLaunches != 0)
    facts[0].text += fmt::format("; {} more ran untimed", grouped(profile.untimedLaunches));
  if (std::ranges::any_of(profile.launches, &record::Launch::wasFlushed))
    facts.push_back(
        {"Caches", "flushed before each launch that found the device idle (--cache-control all)"});
  return facts;
}

std::string launchesOf(const KernelStudy& kernel) {
  const record::Launch& longest = kernel.totals.sum;
  const std::vector<const record::Launch*>& launches = kernel.totals.launches;
  const std::string shapes = fmt::format("<<<{}, {}>>>", shape(longest.grid), shape(longest.block));
  if (launches.size() == 1) return fmt::format("{}, launch {}", shapes, longest.number);
  const bool areAlike = std::ranges::all_of(launches, [&](const record::Launch* launch) {
    return launch->grid == longest.grid && launch->block == longest.block;
  });
  return fmt::format("{}{}, the mean of {} launches", shapes, areAlike ? "" : " and other shapes",
                     grouped(launches.size()));
}

std::string occupancyLimiter(const arch::Occupancy& occupancy) {
  std::vector<std::string_view> limits;
  for (size_t index = 0; index < arch::resourceCount; ++index)
    if (const auto resource = static_cast<arch::Resource>(index); occupancy.isLimitedBy(resource))
      limits.push_back(name(resource));
  return join(limits, " and ");
}

std::string stakeText(const KernelStudy& kernel, const Finding& finding) {
  return stakeText(kernel.each(finding.line.cycles), finding.line.cycles / kernel.totals.cycles);
}

std::string stakeText(const Study& study, const Finding& finding) {
  return stakeText(finding.line.cycles, finding.line.cycles / study.activity.end);
}

std::string_view lineAdvice(const KernelStudy& kernel) {
  return kernel.hasSourceLines()
             ? ""
             : "This kernel has no line information. For source lines, build with -lineinfo.";
}

} // namespace heddle::report
