#include "support/text.h"
#include "report/formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace heddle::report {

using record::Count;
using record::Kind;
using record::Traffic;
using record::WarpState;

namespace {

/// Launches of one kernel in one shape, with their counters summed.
struct Series {
  record::Launch sum;
  uint64_t launches = 0, cycles = 0;

  void add(const record::Launch& launch) {
    cycles += launch.cycles();
    if (launches++ == 0) {
      sum = launch;
      return;
    }
    sum.smActiveCycles += launch.smActiveCycles;
    sum.states += launch.states;
    sum.traffic += launch.traffic;
    for (size_t kind = 0; kind < record::kindCount; ++kind) sum.counts[kind] += launch.counts[kind];
  }
};

std::vector<Series> fold(const record::Profile& profile) {
  std::vector<Series> all;
  std::map<std::array<uint32_t, 8>, size_t> positions;
  for (const record::Launch& launch : profile.launches) {
    const auto [grid, block] = std::pair(launch.grid, launch.block);
    const auto [place, isNew] =
        positions.try_emplace({launch.kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                               launch.dynamicSharedBytes},
                              all.size());
    (isNew ? all.emplace_back() : all[place->second]).add(launch);
  }
  return all;
}

std::string grouped(uint64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string shape(Dim3 size) {
  if (size.z != 1) return fmt::format("{}x{}x{}", size.x, size.y, size.z);
  return size.y != 1 ? fmt::format("{}x{}", size.x, size.y) : std::to_string(size.x);
}

std::string duration(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.2f} us", 1e6 * seconds)
                        : fmt::format("{:.3f} ms", 1e3 * seconds);
}

double ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }
std::string percent(double part, double whole) {
  return fmt::format("{:.1f}%", 100 * ratio(part, whole));
}

class SeriesText {
public:
  SeriesText(const Run& run, const Series& series)
      : run_(run), series_(series), sum_(series.sum), kernel_(run.kernelOf(sum_)),
        seconds_(run.seconds(series.cycles)) {}

  std::string make() && {
    text_ = fmt::format(
        "\n{} <<<{}, {}>>>, {}\n", shortName(kernel_), shape(sum_.grid), shape(sum_.block),
        series_.launches == 1 ? fmt::format("launch {}", sum_.number)
                              : fmt::format("the mean of {} launches", grouped(series_.launches)));
    row("Time", "{} cycles, {}", each(series_.cycles),
        duration(seconds_ / double(series_.launches)));
    row("Code", "{}; {} registers, {} bytes shared, {} bytes local",
        kernel_.isSass ? "NVIDIA's machine code" : "from Heddle's assembler", kernel_.registers,
        grouped(kernel_.staticSharedBytes + sum_.dynamicSharedBytes), grouped(kernel_.stackBytes));
    addOccupancy();
    addInstructions();
    addAccesses();
    addMemory();
    addStates();
    return std::move(text_);
  }

private:
  template <class... Args>
  void row(std::string_view label, fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format("  {:<15}{}\n", label, fmt::format(format, std::forward<Args>(args)...));
  }
  std::string each(uint64_t total) const {
    return grouped((total + series_.launches / 2) / series_.launches);
  }
  double giga(uint64_t total) const { return double(total) / seconds_ / 1e9; }

  void addOccupancy() {
    const uint32_t warps = run_.board.chip.sm.warps;
    std::vector<std::string_view> limits;
    for (size_t index = 0; index < arch::resourceCount; ++index)
      if (const auto resource = static_cast<arch::Resource>(index);
          sum_.occupancy.isLimitedBy(resource))
        limits.push_back(name(resource));
    row("Occupancy", "{} achieved, {} possible (limited by {})",
        percent(sum_.states.sum(), double(sum_.smActiveCycles) * warps),
        percent(sum_.occupancy.warps, warps), join(limits, " and "));
  }

  void addInstructions() {
    const uint64_t executed = sum_.total(Count::Executed);
    row("Instructions", "{} by warps, with {:.1f} lanes active; IPC {:.2f} an SM", each(executed),
        ratio(sum_.total(Count::Threads), executed), ratio(executed, sum_.smActiveCycles));
    for (const auto& [label, add, multiply, fma] :
         {std::tuple("FP32", Kind::Fp32Add, Kind::Fp32Multiply, Kind::Fp32Fma),
          {"FP64", Kind::Fp64Add, Kind::Fp64Multiply, Kind::Fp64Fma}}) {
      const auto on = [&](Kind kind) { return sum_.of(kind)[Count::ThreadsOn]; };
      if (const uint64_t operations = on(add) + on(multiply) + 2 * on(fma))
        row(label, "{} operations, {:.1f} GFLOP/s", each(operations), giga(operations));
    }
    if (const uint64_t branches = sum_.of(Kind::Branch)[Count::Executed])
      row("Branches", "{}, {:.1f}% of them uniform", each(branches), branchEfficiency(sum_));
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
        row(label, "{} requests of {:.1f} transactions; {} of the bytes moved are wanted",
            each(requests), ratio(counts[Count::Transactions], requests),
            percent(counts[Count::BytesWanted],
                    double(counts[Count::Sectors]) * record::sectorBytes));
    }
    record::Counts shared;
    for (const Kind kind : {Kind::SharedLoad, Kind::SharedStore, Kind::SharedAtomic})
      shared += sum_.of(kind);
    if (shared[Count::Passes] != 0)
      row("Shared memory", "{} passes, {} of them for bank conflicts", each(shared[Count::Passes]),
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
    row("Hit rates", "{}", join(rates, ", "));
    const uint64_t bytes = traffic[Traffic::DramReadBytes] + traffic[Traffic::DramWriteBytes];
    row("DRAM", "{:.1f} GB/s, {} of the peak; threads requested {:.1f} GB/s", giga(bytes),
        percent(bytes, seconds_ * run_.board.bytesPerSecond()), giga(requestedBytes(sum_)));
  }

  void addStates() {
    constexpr double smallestShare = 0.005;
    std::vector<WarpState> states;
    for (size_t index = 0; index < record::warpStateCount; ++index)
      states.push_back(static_cast<WarpState>(index));
    std::ranges::sort(states, std::greater(),
                      [&](WarpState state) { return std::pair(sum_.states[state], state); });
    const char* label = "Warp cycles";
    for (const WarpState state : states)
      if (ratio(sum_.states[state], sum_.states.sum()) >= smallestShare)
        row(std::exchange(label, ""), "{:>6} {} ({})",
            percent(sum_.states[state], sum_.states.sum()), plainName(state), name(state));
  }

  const Run& run_;
  const Series& series_;
  const record::Launch& sum_;
  const record::Kernel& kernel_;
  const double seconds_;
  std::string text_;
};

std::string summary(const Run& run) {
  const record::Profile& profile = run.profile;
  uint64_t end = 0, inKernels = 0, inTransfers = 0;
  for (const record::Launch& launch : profile.launches) {
    end = std::max(end, launch.end);
    inKernels += launch.cycles();
  }
  for (const record::Transfer& transfer : profile.transfers) {
    end = std::max(end, transfer.end);
    inTransfers += transfer.end - transfer.start;
  }
  std::string text = fmt::format("heddle: on a {}, the device's work ends after {}\n",
                                 run.board.name, duration(run.seconds(end)));
  text += fmt::format("  Launches       {}, taking {}", grouped(profile.launches.size()),
                      duration(run.seconds(inKernels)));
  if (profile.untimedLaunches != 0)
    text += fmt::format("; {} more ran untimed", grouped(profile.untimedLaunches));
  text += fmt::format("\n  Copies, fills  {}, taking {}\n", grouped(profile.transfers.size()),
                      duration(run.seconds(inTransfers)));
  if (std::ranges::any_of(profile.launches, &record::Launch::wasFlushed))
    text += "  Caches were flushed before each launch that found the device idle (--cache-control "
            "all).\n";
  return text;
}

} // namespace

std::string text(const Run& run) {
  std::string out = summary(run);
  for (const Series& series : fold(run.profile)) out += SeriesText(run, series).make();
  return out;
}

} // namespace heddle::report
