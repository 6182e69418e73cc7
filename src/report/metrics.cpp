#include "report/metrics.h"

#include "arch/microarchitecture.h"

#include <fmt/core.h>

#include <cmath>

namespace heddle::report {

using record::Count;
using record::Kind;
using record::Traffic;
using record::WarpState;

namespace {

struct StateNames {
  std::string_view ncu, plain;
};
constexpr std::array<StateNames, record::warpStateCount> stateNames{{
    {"selected", "issuing"},
    {"not_selected", "not selected"},
    {"wait", "execution dependency"},
    {"short_scoreboard", "execution dependency"},
    {"long_scoreboard", "data request"},
    {"math_pipe_throttle", "pipe busy"},
    {"mio_throttle", "memory throttle"},
    {"lg_throttle", "memory throttle"},
    {"tex_throttle", "texture"},
    {"barrier", "synchronisation"},
    {"membar", "synchronisation"},
    {"branch_resolving", "instruction fetch"},
    {"no_instruction", "instruction fetch"},
    {"imc_miss", "constant miss"},
    {"dispatch_stall", "other"},
    {"drain", "other"},
    {"sleeping", "other"},
    {"gmma", "other"},
    {"misc", "other"},
}};

class MetricList {
public:
  MetricList(const Run& run, const record::Launch& launch)
      : run_(run), board_(run.board), launch_(launch), traffic_(launch.traffic) {}

  std::vector<Metric> make() && {
    addTime();
    addLaunch();
    addInstructions();
    addAccesses();
    addCaches();
    addDram();
    addStates();
    return std::move(metrics_);
  }

private:
  void add(std::string name, uint64_t count) { metrics_.push_back({std::move(name), count}); }
  void addRatio(std::string name, double part, double whole) {
    constexpr double precision = 1e4;
    metrics_.push_back(
        {std::move(name), whole == 0 ? 0 : std::round(precision * part / whole) / precision});
  }
  void addPercent(std::string name, double part, double whole) {
    addRatio(std::move(name), 100 * part, whole);
  }
  double seconds() const { return run_.seconds(launch_.cycles()); }

  void addTime() {
    constexpr uint64_t mega = 1'000'000;
    add("gpc__cycles_elapsed.max", launch_.cycles());
    addRatio("gpu__time_duration.sum", 1e9 * seconds(), 1);
    addRatio("sm__cycles_active.avg", launch_.smActiveCycles, board_.smCount);
    add("gpc__cycles_elapsed.avg.per_second", mega * board_.clocks.smMegahertz);
    add("dram__cycles_elapsed.avg.per_second", mega * board_.clocks.memoryMegahertz);
    add("lts__cycles_elapsed.avg.per_second", mega * board_.clocks.l2Megahertz);
  }

  void addLaunch() {
    const record::Kernel& kernel = run_.kernelOf(launch_);
    const arch::Occupancy& occupancy = launch_.occupancy;
    const uint32_t warps = board_.chip.sm.warps;
    add("launch__grid_size", launch_.grid.volume());
    add("launch__block_size", launch_.block.volume());
    add("launch__registers_per_thread", kernel.registers);
    add("launch__shared_mem_per_block_static", kernel.staticSharedBytes);
    add("launch__shared_mem_per_block_dynamic", launch_.dynamicSharedBytes);
    addRatio("launch__waves_per_multiprocessor", launch_.grid.volume(),
             double(occupancy.blocks) * board_.smCount);
    addPercent("sm__maximum_warps_per_active_cycle_pct", occupancy.warps, warps);
    addPercent("sm__warps_active.avg.pct_of_peak_sustained_active", launch_.states.sum(),
               double(launch_.smActiveCycles) * warps);
  }

  void addInstructions() {
    const uint64_t executed = launch_.total(Count::Executed),
                   threads = launch_.total(Count::Threads);
    add("smsp__inst_executed.sum", executed);
    add("smsp__thread_inst_executed.sum", threads);
    addRatio("smsp__thread_inst_executed_per_inst_executed.ratio", threads, executed);
    addRatio("sm__inst_executed.avg.per_cycle_active", executed, launch_.smActiveCycles);
    addRatio("sm__inst_executed.avg.per_cycle_elapsed", executed,
             double(launch_.cycles()) * board_.smCount);
    addPercent("smsp__issue_active.avg.pct_of_peak_sustained_active",
               double(launch_.states[WarpState::Selected]) *
                   board_.chip.micro->pipeline.issueClocks,
               double(launch_.smActiveCycles) * board_.chip.sm.schedulers);
    for (const auto& [op, kind] : {std::pair("fadd", Kind::Fp32Add),
                                   {"fmul", Kind::Fp32Multiply},
                                   {"ffma", Kind::Fp32Fma},
                                   {"dadd", Kind::Fp64Add},
                                   {"dmul", Kind::Fp64Multiply},
                                   {"dfma", Kind::Fp64Fma}})
      add(fmt::format("smsp__sass_thread_inst_executed_op_{}_pred_on.sum", op),
          launch_.of(kind)[Count::ThreadsOn]);
    const record::Counts& branches = launch_.of(Kind::Branch);
    add("smsp__inst_executed_op_branch.sum", branches[Count::Executed]);
    add("smsp__sass_branch_targets_threads_divergent.sum", branches[Count::Divergent]);
    addRatio("smsp__sass_average_branch_targets_threads_uniform.pct", branchEfficiency(launch_), 1);
  }

  void addAccesses() {
    const std::array<std::pair<const char*, Kind>, 5> accesses{
        {{"global_op_ld", Kind::GlobalLoad},
         {"global_op_st", Kind::GlobalStore},
         {"global_op_atom", Kind::GlobalAtomic},
         {"local_op_ld", Kind::LocalLoad},
         {"local_op_st", Kind::LocalStore}}};
    for (const auto& [op, kind] : accesses) {
      const record::Counts& counts = launch_.of(kind);
      add(fmt::format("l1tex__t_requests_pipe_lsu_mem_{}.sum", op), counts[Count::Requests]);
      add(fmt::format("l1tex__t_sectors_pipe_lsu_mem_{}.sum", op), counts[Count::Sectors]);
      add(fmt::format("l1tex__t_set_accesses_pipe_lsu_mem_{}.sum", op),
          counts[Count::Transactions]);
      addPercent(fmt::format("smsp__sass_average_data_bytes_per_sector_mem_{}.pct", op),
                 counts[Count::BytesWanted], double(counts[Count::Sectors]) * record::sectorBytes);
    }
    add("l1tex__t_requests_pipe_tex_mem_texture.sum", launch_.of(Kind::Texture)[Count::Requests]);
    add("l1tex__t_sectors_pipe_tex_mem_texture.sum", launch_.of(Kind::Texture)[Count::Sectors]);
    for (const auto& [op, kind] : {std::pair("ld", Kind::SharedLoad),
                                   {"st", Kind::SharedStore},
                                   {"atom", Kind::SharedAtomic}}) {
      const record::Counts& counts = launch_.of(kind);
      add(fmt::format("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum", op),
          counts[Count::Passes]);
      add(fmt::format("l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{}.sum", op),
          counts[Count::Conflicts]);
    }
  }

  void addCaches() {
    addPercent("l1tex__t_sector_hit_rate.pct",
               traffic_[Traffic::L1Hits] + traffic_[Traffic::TextureHits],
               traffic_[Traffic::L1Sectors] + traffic_[Traffic::TextureSectors]);
    addPercent("idc__request_hit_rate.pct", traffic_[Traffic::ConstantHits],
               traffic_[Traffic::ConstantLookups]);
    addPercent("sm__icc_request_hit_rate.pct", traffic_[Traffic::InstructionHits],
               traffic_[Traffic::InstructionLookups]);
    addPercent("lts__t_sector_hit_rate.pct", traffic_[Traffic::L2Hits],
               traffic_[Traffic::L2Sectors]);
    add("lts__t_sectors.sum", traffic_[Traffic::L2Sectors]);
  }

  void addDram() {
    const uint64_t bytes = dramBytes(launch_);
    add("dram__bytes_read.sum", traffic_[Traffic::DramReadBytes]);
    add("dram__bytes_write.sum", traffic_[Traffic::DramWriteBytes]);
    add("dram__bytes.sum.per_second", std::llround(double(bytes) / seconds()));
    addPercent("dram__throughput.avg.pct_of_peak_sustained_elapsed", bytes,
               seconds() * board_.bytesPerSecond());
    add("smsp__sass_data_bytes_mem_global.sum", requestedBytes(launch_));
    add("smsp__sass_data_bytes_mem_global.sum.per_second",
        std::llround(double(requestedBytes(launch_)) / seconds()));
  }

  void addStates() {
    for (size_t state = 0; state < record::warpStateCount; ++state)
      addRatio(fmt::format("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio",
                           stateNames[state].ncu),
               launch_.states.values[state], launch_.states[WarpState::Selected]);
  }

  const Run& run_;
  const arch::Board& board_;
  const record::Launch& launch_;
  const record::TrafficCounts& traffic_;
  std::vector<Metric> metrics_;
};

} // namespace

std::vector<Metric> metrics(const Run& run, const record::Launch& launch) {
  return MetricList(run, launch).make();
}

double branchEfficiency(const record::Launch& launch) {
  const record::Counts& branches = launch.of(Kind::Branch);
  return 100 -
         100.0 * branches[Count::Divergent] / std::max<uint64_t>(branches[Count::Executed], 1);
}

uint64_t dramBytes(const record::Launch& launch) {
  return launch.traffic[Traffic::DramReadBytes] + launch.traffic[Traffic::DramWriteBytes];
}

uint64_t requestedBytes(const record::Launch& launch) {
  uint64_t bytes = 0;
  for (const Kind kind : {Kind::GlobalLoad, Kind::GlobalStore, Kind::GlobalAtomic, Kind::Texture})
    bytes += launch.of(kind)[Count::BytesWanted];
  return bytes;
}

std::string_view name(WarpState state) { return stateNames[static_cast<size_t>(state)].ncu; }

std::string_view plainName(WarpState state) { return stateNames[static_cast<size_t>(state)].plain; }

std::string shortName(const record::Kernel& kernel) {
  const std::string& name = kernel.name;
  if (!name.ends_with(')')) return name;
  // From the end: the parameters, and then the name, up to a space outside all brackets.
  size_t end = 0, start = name.size();
  for (int depth = 0; start > 0 && (end == 0 || depth > 0 || name[start - 1] != ' ');) {
    const char letter = name[--start];
    depth += (letter == ')' || letter == '>') - (letter == '(' || letter == '<');
    if (depth == 0 && end == 0) end = start;
  }
  return name.substr(start, end - start);
}

} // namespace heddle::report
