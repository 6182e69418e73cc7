#include "arch/occupancy.h"
#include "arch/board.h"
#include "cli/launcher.h"
#include "support/dim3.h"
#include "support/error.h"
#include "support/text.h"

namespace heddle::cli {
namespace {

using arch::Resource;

void printReport(const arch::Board& board, const arch::BlockDemand& demand,
                 const arch::Occupancy& result) {
  const arch::Chip& chip = board.chip;
  fmt::print("{} ({}): {} threads a block, {} registers a thread, {} bytes of shared memory\n\n",
             board.name, chip.architecture.realName(), demand.threads, demand.registersPerThread,
             demand.sharedBytes);

  const std::array<uint64_t, arch::resourceCount> perBlock = {(demand.threads + warpSize - 1ULL) /
                                                                  warpSize,
                                                              result.registersPerBlock,
                                                              result.sharedBytesPerBlock, 1,
                                                              demand.barriers},
                                                  perSm = {chip.sm.warps, chip.registers.perSm,
                                                           chip.shared.perSm, chip.sm.blocks,
                                                           chip.sm.barriers};
  constexpr std::string_view row = "{:<14} {:>10} {:>8} {:>15}\n";
  fmt::print(row, "Resource", "Per block", "Per SM", "Blocks allowed");
  std::vector<std::string_view> limits;
  for (size_t index = 0; index < arch::resourceCount; ++index) {
    const auto resource = static_cast<Resource>(index);
    const uint32_t allowed = result.blocksAllowed[index];
    if (perSm[index] == 0) continue;
    fmt::print(row, name(resource), perBlock[index], perSm[index],
               allowed == arch::Occupancy::unlimited ? "any" : std::to_string(allowed));
    if (result.isLimitedBy(resource)) limits.push_back(name(resource));
  }
  fmt::print(
      "\nBlocks per SM: {}\nWarps per SM:  {} of {}\nOccupancy:     {:.1f}%\nLimited by:    {}\n",
      result.blocks, result.warps, chip.sm.warps, 100.0 * result.warps / chip.sm.warps,
      join(limits, ", "));
}

/// For a block that fits on no SM.
std::string obstacle(const arch::Chip& chip, const arch::BlockDemand& demand) {
  if (demand.threads > chip.limits.threadsPerBlock)
    return fmt::format("a block may have at most {} threads", chip.limits.threadsPerBlock);
  if (demand.registersPerThread > chip.registers.perThread)
    return fmt::format("a thread may have at most {} registers", chip.registers.perThread);
  if (demand.sharedBytes > chip.shared.perBlockOptIn)
    return fmt::format("a block may have at most {} bytes of shared memory",
                       chip.shared.perBlockOptIn);
  return fmt::format("with {} registers a thread, a block may have at most {} threads",
                     demand.registersPerThread,
                     arch::maxThreadsPerBlock(chip, demand.registersPerThread));
}

class Occupancy : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("--gpu", gpu_, "A board's name, or the path of a board file");
    arguments.required("--threads,--block", demand_.threads, "Threads in a block");
    arguments.option("--registers,--regs", demand_.registersPerThread, "Registers of a thread");
    arguments.option("--shared,--smem", sharedBytes_,
                     "Bytes of shared memory of a block, static and dynamic");
    arguments.option("--barriers", demand_.barriers, "Barriers that a block uses (default 1)");
    arguments.option(
        "--carveout", demand_.carveoutPercent,
        "The preferred size of shared memory, in percent of its largest (default 100)");
  }

  int run() override {
    const arch::Board board = arch::loadBoard(gpu_);
    if (demand_.threads == 0) fail("--threads must be at least 1");
    if (demand_.carveoutPercent > 100) fail("--carveout must be from 0 to 100");
    if (demand_.barriers > board.chip.limits.barriersPerBlock)
      fail("--barriers must be from 0 to {}", board.chip.limits.barriersPerBlock);
    demand_.sharedBytes = sharedBytes_;

    const arch::Occupancy result = arch::occupancy(board.chip, demand_);
    printReport(board, demand_, result);
    if (result.blocks == 0)
      fail("such a block cannot launch on the {}: {}", board.name, obstacle(board.chip, demand_));
    return 0;
  }

  std::string gpu_ = defaultGpu();
  arch::BlockDemand demand_;
  unsigned sharedBytes_ = 0;
};

const Registration<Occupancy> registration("occupancy", "Work out how many blocks fit on an SM");

} // namespace
} // namespace heddle::cli
