#include "report/study/limits.h"

#include "arch/microarchitecture.h"
#include "report/words.h"

#include <algorithm>

namespace heddle::report {

using arch::OpClass;
using arch::Unit;
using record::Count;
using record::Kind;
using record::Traffic;
using Part = Limit::Part;

namespace {

void addCounters(record::Launch& sum, const record::Launch& launch) {
  sum.smActiveCycles += launch.smActiveCycles;
  sum.states += launch.states;
  sum.traffic += launch.traffic;
  sum.unitCycles += launch.unitCycles;
  sum.dataPathCycles += launch.dataPathCycles;
  for (size_t kind = 0; kind < record::kindCount; ++kind) sum.counts[kind] += launch.counts[kind];
  sum.channelBytes.resize(std::max(sum.channelBytes.size(), launch.channelBytes.size()));
  for (size_t at = 0; at < launch.channelBytes.size(); ++at)
    sum.channelBytes[at] += launch.channelBytes[at];
}

double groupsOf(const arch::Chip& chip, Unit unit) {
  return chip.micro->pipeline.groups[static_cast<size_t>(unit)];
}

double slicesOf(const arch::Board& board) {
  const arch::Microarchitecture& micro = *board.chip.micro;
  return ratio(double(board.memory.busBits) * micro.l2.slicesPerChannel, micro.dram.channelBits);
}

/// Atomics on one line take turns at one slice of L2. Those that move about spread over them all.
double atomicCycles(const arch::Board& board, const record::Counts& atomics) {
  const arch::SecondLevel& l2 = board.chip.micro->l2;
  const double repeated = ratio(atomics[Count::Repeats], atomics[Count::Transactions]);
  const double collisions = atomics[Count::Collisions];
  const double microseconds = std::max(
      ratio((atomics[Count::Sectors] + collisions) * l2.atomicClocks, board.clocks.l2Megahertz),
      1e-6 * (atomics[Count::Transactions] + collisions) * l2.integerAtomicPs);
  return microseconds * board.clocks.smMegahertz * std::max(repeated, ratio(1, slicesOf(board)));
}

} // namespace

double fixedCyclesOf(const arch::Board& board, const record::Launch& launch) {
  const arch::Dispatch& dispatch = board.chip.micro->dispatch;
  return std::min<uint64_t>(launch.cycles(),
                            dispatch.startClocks + dispatch.blockLatency + dispatch.endClocks);
}

std::vector<Totals> totalsOf(const Run& run) {
  std::vector<Totals> all(run.profile.kernels.size());
  for (const record::Launch& launch : run.profile.launches) {
    Totals& totals = all[launch.kernel];
    totals.launches.push_back(&launch);
    totals.cycles += launch.cycles();
    totals.fixedCycles += fixedCyclesOf(run.board, launch);
  }
  for (Totals& totals : all) {
    if (totals.launches.empty()) continue;
    const record::Launch& longest =
        **std::ranges::max_element(totals.launches, {}, &record::Launch::cycles);
    totals.sum = {.kernel = longest.kernel,
                  .number = longest.number,
                  .grid = longest.grid,
                  .block = longest.block,
                  .dynamicSharedBytes = longest.dynamicSharedBytes,
                  .occupancy = longest.occupancy};
    for (const record::Launch* launch : totals.launches) addCounters(totals.sum, *launch);
  }
  return all;
}

bool Limit::isMemory() const {
  return part == Part::Unit ? unit == Unit::LoadStore || unit == Unit::Texture
                            : part != Part::Issue;
}

double Limit::weightOf(const arch::Chip& chip, const record::Instruction& instruction,
                       const record::Counts& counts) const {
  const arch::OpTiming& timing = chip.timing(instruction.opClass);
  switch (part) {
  case Part::Atomics:
    return instruction.kind == Kind::GlobalAtomic
               ? counts[Count::Repeats] + counts[Count::Collisions]
               : 0;
  case Part::DataPath: return counts[Count::Passes] + counts[Count::Transactions];
  case Part::Issue: return counts[Count::Executed];
  case Part::Unit:
    return timing.unit == unit ? ratio(counts[Count::Executed], timing.throughput) : 0;
  default: return counts[Count::Sectors];
  }
}

std::vector<Limit> limitsOf(const arch::Board& board, const record::Kernel& kernel,
                            const Totals& totals) {
  const arch::Chip& chip = board.chip;
  const arch::Microarchitecture& micro = *chip.micro;
  const record::Launch& sum = totals.sum;
  const record::TrafficCounts& traffic = sum.traffic;
  const double hertz = hertzOf(board);
  const double l2Clocks = ratio(board.clocks.l2Megahertz, board.clocks.smMegahertz);
  const double sms = std::max(sum.smActiveCycles / totals.workingCycles(), 1.0);

  const double dram = dramBytes(sum) + traffic[Traffic::DramEccBytes];
  const double links =
      record::sectorBytes * (traffic[Traffic::ReadSectors] + traffic[Traffic::WriteSectors] +
                             traffic[Traffic::AtomicSectors]);
  const double linkRate =
      std::min(sms * micro.interconnect.smBytes, slicesOf(board) * micro.l2.sliceBytes) * l2Clocks;
  const double bus = traffic[Traffic::HostBytes];
  const record::Counts& atomics = sum.of(Kind::GlobalAtomic);
  std::vector<Limit> limits{
      {Part::Dram, {}, "DRAM", dram, "B", ratio(dram * hertz, board.bytesPerSecond())},
      {Part::L2,
       {},
       board.memory.l2Bytes ? "L2 and interconnect" : "interconnect",
       links,
       "B",
       ratio(links, linkRate)},
      {Part::Bus,
       {},
       "bus to the host",
       bus,
       "B",
       ratio(bus * hertz, 1e6 * micro.host.pinnedMegabytes)},
      {Part::Atomics,
       {},
       "atomic unit",
       double(atomics[Count::ThreadsOn]),
       " atomics",
       atomicCycles(board, atomics)},
      {Part::DataPath,
       {},
       micro.l1.bytes ? "shared/L1 data path" : "load/store path",
       double(sum.total(Count::Passes) + sum.total(Count::Transactions)),
       " passes",
       sum.dataPathCycles / sms},
      {Part::Issue,
       {},
       "warp schedulers",
       double(sum.total(Count::Executed)),
       " instructions",
       ratio(double(sum.states[record::WarpState::Selected]) * micro.pipeline.issueClocks,
             sms * chip.sm.schedulers)}};
  for (size_t index = 0; index < arch::unitCount; ++index) {
    const auto unit = static_cast<Unit>(index);
    double instructions = 0;
    for (size_t at = 0; at < kernel.counters.size(); ++at)
      if (chip.timing(kernel.instructions[at].opClass).unit == unit)
        instructions += kernel.counters[at].counts[Count::Executed];
    limits.push_back({Part::Unit, unit, std::string(unitName(unit)), instructions, " instructions",
                      ratio(sum.unitCycles[unit], sms * groupsOf(chip, unit))});
  }
  for (Limit& limit : limits) limit.cycles = std::min(limit.cycles, totals.workingCycles());
  return limits;
}

const Limit& busiest(std::span<const Limit> limits) {
  return *std::ranges::max_element(limits, {}, &Limit::cycles);
}

std::string_view unitName(Unit unit) {
  switch (unit) {
  case Unit::Core: return "CUDA cores";
  case Unit::Integer: return "integer unit";
  case Unit::Fp64: return "FP64 unit";
  case Unit::Special: return "special-function unit";
  case Unit::Tensor: return "tensor cores";
  case Unit::LoadStore: return "load/store unit";
  case Unit::Texture: return "texture unit";
  case Unit::Control: return "branch unit";
  default: return name(unit);
  }
}

std::vector<Arithmetic> arithmeticOf(const arch::Board& board, const record::Launch& launch) {
  const arch::Chip& chip = board.chip;
  const auto peak = [&](OpClass op) {
    return hertzOf(board) * board.smCount * chip.timing(op).throughput;
  };
  const auto on = [&](Kind kind) { return double(launch.of(kind)[Count::ThreadsOn]); };
  // Arithmetic on halves borrows that unit too, and NVIDIA's code uses it to load constants.
  const double tensorCycles =
      on(Kind::Matrix) == 0 ? 0
                            : ratio(launch.unitCycles[Unit::Tensor], groupsOf(chip, Unit::Tensor));
  return {{"FP32", on(Kind::Fp32Add) + on(Kind::Fp32Multiply) + 2 * on(Kind::Fp32Fma),
           2 * peak(OpClass::Fp32)},
          {"FP64", on(Kind::Fp64Add) + on(Kind::Fp64Multiply) + 2 * on(Kind::Fp64Fma),
           2 * peak(OpClass::Fp64)},
          {"Tensor", 2 * tensorCycles * chip.timing(OpClass::Matrix).throughput,
           2 * peak(OpClass::Matrix)},
          {"Integer", on(Kind::Integer), peak(OpClass::IntAdd)},
          {"Special", on(Kind::Transcendental), peak(OpClass::Transcendental)}};
}

} // namespace heddle::report
